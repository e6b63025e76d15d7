#pragma once

#include "sandbox-launcher/plan.h"

namespace egret::sandbox {

// Writes the plan's `home_files`, from outside. The agent may then change them, until the next run.
Status write_home_files(const SandboxPlan& plan);

}  // namespace egret::sandbox
