// Reads a GraphQL executable document, in one pass and with no schema.
#pragma once

#include <string_view>
#include <vector>

#include "base/result.h"
#include "policy/deep/act.h"

namespace egret::policy::graphql {

inline constexpr std::size_t max_depth = 200;  // Of selections, values and types, together.

// Definitions, and the fields and spreads at their top level.
inline constexpr std::size_t max_parts = max_acts;

// An act for each top-level field of every operation, under its own name and not its alias, through
// fragments and whatever directives and type conditions say. Each is given once, and there is at
// least one. `__typename` is left out beside any other field of the same operation type.
// No error quotes the text.
Result<std::vector<Act>> acts_in_document(std::string_view text);

}  // namespace egret::policy::graphql
