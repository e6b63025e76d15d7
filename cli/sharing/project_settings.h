// A base policy's `project_settings`: which of the settings that reach past rules a project may
// use.
#pragma once

#include <set>
#include <string_view>

#include "cli/sharing/base_policy.h"

namespace egret::cli {

// The keys that `base` denies, in so many words or by default.
Result<std::set<std::string_view>> read_project_settings(const PolicyFile& base);

// For a project that no base has been applied to. check_tunnels() sees to `tunnels`.
Status check_project_settings(const BasePolicy& base, const PolicyFile& project);

// The error for something, at `position`, that takes the denied `key`.
Error denied_by_base(const BasePolicy& base, std::string_view key, std::string_view position);

}  // namespace egret::cli
