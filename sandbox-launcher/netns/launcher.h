#pragma once

#include "sandbox-launcher/sandbox.h"

namespace egret::sandbox::netns {

Result<std::unique_ptr<Sandbox>> launch(const SandboxPlan& plan);

}  // namespace egret::sandbox::netns
