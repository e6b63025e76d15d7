#pragma once

#include "cli/policy_file.h"
#include "cli/run/options.h"

namespace egret::cli {

// Writes the policy and its environment, which is made if need be, to `archive`. The file appears
// whole or not at all. Returns its size.
Result<std::uint64_t> pack_policy(const PolicyFile& policy, const RunOptions& options,
                                  const Path& archive);

}  // namespace egret::cli
