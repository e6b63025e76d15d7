#pragma once

#include "sandbox-launcher/sandbox.h"

namespace egret::sandbox::docker {

// For the backends docker and gvisor.
Result<std::unique_ptr<Sandbox>> launch(const SandboxPlan& plan);

}  // namespace egret::sandbox::docker
