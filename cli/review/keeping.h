// A run's part in `workspace_mode: review`. For any other plan, these do nothing.
#pragma once

#include <optional>

#include "cli/live/run_log.h"
#include "cli/review/store.h"
#include "sandbox-launcher/plan.h"

namespace egret::cli {

// Call it before the sandbox is ordered. While the result lives, the changes cannot be decided on.
Result<std::optional<ReviewStore>> begin_review(const sandbox::SandboxPlan& plan,
                                                const std::string& agent);

// Lists the changes in the log, tells the operator of them, and lets go of `store`. Nothing may be
// alive inside.
void end_review(std::optional<ReviewStore>& store, RunLog& log);

}  // namespace egret::cli
