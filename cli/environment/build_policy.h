// The policies of the runs that make an environment. Each has the project's `upstream`, `dlp` and
// hidden files and is under its base policies, but has none of its rules or limits.
#pragma once

#include "cli/environment/needs.h"

namespace egret::cli {

// Below the environment. From there micromamba links files and so keeps their times, without which
// Python would find its compiled library stale at every start.
inline constexpr std::string_view downloads_folder = ".downloads";

// It installs the runtime with micromamba, and reaches conda-forge alone.
Result<PolicyFile> policy_to_install(const Needs& needs);

// It runs `sandbox.build` and can change nothing of the host's. The caller chooses how the
// workspace is kept from it.
Result<PolicyFile> policy_to_build(const Needs& needs);

}  // namespace egret::cli
