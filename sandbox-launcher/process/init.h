#pragma once

#include "sandbox-launcher/plan.h"
#include "sandbox-launcher/process/channel.h"
#include "sandbox-launcher/process/gauges.h"

namespace egret::sandbox {

// The life of the sandbox's first process, once it has no privileges. It starts the services and
// the command when egret says so, passes signals on, reaps orphans, keeps the gate on commands and
// holds all to the plan's bounds. It exits when the command has, and the services have had time to.
// The kernel then kills whatever is left inside.
[[noreturn]] void run_init(const SandboxPlan& plan, const Channel& egret, Quotas quotas,
                           const std::function<void()>& before_exit = {});

}  // namespace egret::sandbox
