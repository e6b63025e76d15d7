#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

namespace egret::config {

struct DiffLine {
  enum class Change { none, removed, added };

  Change change = Change::none;
  std::size_t number = 0;  // From 1: in the old text if it was removed, else in the new.
  std::string_view text;
};

// Every line of both texts, in order. As few as possible are marked as changed, unless that would
// be over 3,000: then all are, from the first that differs to the last.
std::vector<DiffLine> diff_lines(std::span<const std::string_view> before,
                                 std::span<const std::string_view> after);

}  // namespace egret::config
