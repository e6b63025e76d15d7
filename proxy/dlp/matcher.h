#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "base/result.h"

struct hs_database;

namespace egret::proxy {

// Looks for many regular expressions at once, in time linear in the text: Vectorscan, or Hyperscan.
// Safe to share between threads.
class Matcher {
 public:
  // Called for each place where a match ends, in order. `begin` is the leftmost start.
  using Visitor = std::function<void(std::size_t index, std::size_t begin, std::size_t end)>;

  // The error is the library's, about the first that it cannot take.
  static Result<Matcher> compile(std::span<const std::string> expressions);

  // `visit` must not scan.
  void scan(std::string_view text, const Visitor& visit) const;

 private:
  std::shared_ptr<hs_database> database_;
  std::size_t serial_ = 0;  // No other database of this process has it.
};

}  // namespace egret::proxy
