#pragma once

#include <functional>
#include <optional>

#include "cli/live/presence.h"
#include "cli/live/run_log.h"
#include "cli/policy_file.h"

namespace egret::cli {

// Seals the log, tells the operator what the run asked for and was denied, and leaves the registry.
// A kill decides the outcome, even if the command saw its refusal and ended first.
Result<int> end_run(RunLog& log, Presence& presence, const PolicyFile& policy,
                    const std::optional<proxy::Denial>& kill, Result<int> outcome,
                    const std::function<void(const Result<int>&)>& before_leaving = {});

}  // namespace egret::cli
