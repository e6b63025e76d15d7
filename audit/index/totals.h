// Counts and sums of the events that pass a filter.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "audit/index/index.h"

namespace egret::audit::index {

std::vector<std::string_view> group_keys();
std::vector<std::string_view> total_names();

struct Grouping {
  std::vector<std::string> keys;    // With none, there is one row for everything.
  std::optional<std::string> sort;  // One of total_names(), for its largest first.

  // Fails, with advice, on a name that it does not know.
  Status check() const;
};

// Rows of the keys and then the totals. They must not outlive `index`.
Result<Statement> totals(Index& index, const Filter& filter, const Grouping& grouping);

}  // namespace egret::audit::index
