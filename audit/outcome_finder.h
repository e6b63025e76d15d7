#pragma once

#include <cstdint>
#include <optional>
#include <unordered_map>

#include "audit/chain_parts.h"
#include "audit/format.h"

namespace egret::audit {

// The request that this record ends, if it is an outcome.
std::optional<Sequence> request_ended_by(const Frame& frame);

// Reads ahead in a chain for the outcomes of its requests. One may come millions of records later,
// so it remembers the outcomes that it passes for only one window of requests at a time, and reads
// the stretch again for the next.
class OutcomeFinder {
 public:
  static constexpr Sequence window_size = 32768;

  explicit OutcomeFinder(const ChainParts& file) : ahead_(file.lines()), end_(file.size()) {}

  // The offset of the outcome of `request`, whose own line ends at `after`. Ask in the chain's
  // order, once for each.
  Result<std::optional<std::uint64_t>> find(Sequence request, std::uint64_t after);

 private:
  LineReader ahead_;
  std::uint64_t end_;
  Sequence window_end_ = 0;
  std::unordered_map<Sequence, std::uint64_t> passed_;
};

}  // namespace egret::audit
