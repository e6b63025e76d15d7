#pragma once

#include "sandbox-launcher/plan.h"
#include "sandbox-launcher/process/channel.h"

namespace egret::sandbox {

// The life of the sandbox's first process, once it has no privileges. It starts the command when
// egret says so, passes signals on and reaps orphans. It exits when the command does, and the
// kernel then kills whatever is left inside.
[[noreturn]] void run_init(const SandboxPlan& plan, const Channel& egret,
                           const std::function<void()>& before_exit = {});

}  // namespace egret::sandbox
