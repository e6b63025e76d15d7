// A run's part in `workspace_mode: review`. For any other plan, these do nothing.
#pragma once

#include "cli/live/run_log.h"
#include "sandbox-launcher/plan.h"

namespace egret::cli {

// Where the changes of the run with this id go.
Path review_folder(const Path& state_folder, std::string_view run);

// Call it before the sandbox is ordered. Until the result is closed, the run counts as live.
Result<Fd> begin_review(const sandbox::SandboxPlan& plan, std::string_view agent);

// Lists the changes in the log, and tells the operator of them. Nothing may be alive inside.
void end_review(const sandbox::SandboxPlan& plan, RunLog& log, std::string_view agent);

}  // namespace egret::cli
