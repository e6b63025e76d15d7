// Adding a rule to a policy file, with its comments and its trust kept.
#pragma once

#include "cli/policy_file.h"

namespace egret::cli {

// The text under which a typed rule goes into a file, unless it must not.
Result<std::string> rule_to_add(std::string_view typed);

// Returns the new policy, or nothing if it or a file that it includes has the rule already. Fails
// unless the file is trusted, and if it must be signed.
Result<std::optional<PolicyFile>> add_allow_rule(const Path& path, bool discovered,
                                                 const std::string& rule);

}  // namespace egret::cli
