#pragma once

#include "sandbox-launcher/plan.h"

namespace egret::sandbox {

// Version 1 forbids every rename between folders, which no build tool survives.
inline constexpr int landlock_files_version = 2;

// The version of the kernel's Landlock, or 0 if it has none.
int landlock_version();

// A second fence behind the mounts, as far as the kernel has one. It also keeps a file that came
// in as a standard stream to the access that it came with: /proc/self/fd would open it afresh.
// Call it in the sandbox's root, with the command's streams in place.
Status enter_landlock(const SandboxPlan& plan);

}  // namespace egret::sandbox
