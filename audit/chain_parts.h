// A chain that was rotated is several files: `NAME.jsonl`, and then `NAME.N.jsonl` for N from 2.
#pragma once

#include <compare>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "audit/line_reader.h"
#include "base/file.h"
#include "base/result.h"

namespace egret::audit {

// Sorts by chain, and then in the chain's order.
struct PartName {
  std::string stem;
  std::uint64_t number = 1;

  static PartName of(std::string_view file);
  std::string file() const;
  PartName next() const { return {stem, number + 1}; }

  std::strong_ordering operator<=>(const PartName&) const = default;
};

// A chain's files read as one, as they stood at one moment. It has at most three open. One that is
// pruned meanwhile reads as a single line that is not a record.
class ChainParts {
 public:
  // `paths` are in order, and there is at least one. Parts that follow them are found.
  static Result<ChainParts> open(const std::vector<Path>& paths);

  // Moves that moment to now.
  Status refresh();

  bool live() const;  // Whether a gateway had it open. If not, it is final.
  std::uint64_t size() const;
  LineReader lines(std::uint64_t from = 0) const;

 private:
  struct Files;
  ChainParts() = default;

  std::shared_ptr<Files> files_;
};

}  // namespace egret::audit
