// `egret audit sql`: the views that docs/audit.md promises, and a guard around them.
#pragma once

#include <string_view>

#include "audit/index/index.h"

namespace egret::audit::index {

// Prepares `query`, which must be one SELECT. From then on `index` can do nothing but read, so call
// this once for each. The rows must not outlive it.
Result<Statement> read_only_query(Index& index, std::string_view query);

}  // namespace egret::audit::index
