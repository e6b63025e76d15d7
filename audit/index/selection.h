// A filter, as SQL over `record r LEFT JOIN outcome o`.
#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "audit/filter.h"
#include "audit/index/sqlite.h"

namespace egret::audit::index {

using IdRanges = std::vector<std::pair<std::int64_t, std::int64_t>>;  // Both ends are included.

struct Selection {
  std::string tables;  // What follows FROM.
  Sql condition;       // What follows WHERE.
};

enum class Order { any, by_time };

// Selects exactly the events that pass `filter`, and lie `within` those ids if any are given. It
// reaches them through whichever lookup leaves the fewest to test. A connection can have one
// selection in use at a time.
Result<Selection> select(Connection& database, const Filter& filter, Order order,
                         const std::optional<IdRanges>& within = std::nullopt);

// What to sort by for oldest first, with each chain in its own order even if its clock stepped
// back.
Result<std::string> time_order(Connection& database, const Filter& filter);

}  // namespace egret::audit::index
