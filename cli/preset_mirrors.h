// Joins a policy's package presets to the operator's own client configuration.
#pragma once

#include <optional>
#include <string>

#include "cli/policy_file.h"

namespace egret::cli {

// The operator's side of the machine, less what this policy's agent or an earlier one could write.
Result<mirrors::Operator> operator_beside(const PolicyFile& file,
                                          const std::optional<std::string>& workspace_flag);

// Adds the rules for each package preset's registries, and fills in `file.mirrors`. Prints a
// warning for configuration that it ignores. `workspace_flag` is `-w`. With no such preset, it
// touches nothing.
Status add_preset_mirrors(PolicyFile& file, const std::optional<std::string>& workspace_flag = {});

}  // namespace egret::cli
