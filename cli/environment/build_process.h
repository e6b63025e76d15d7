#pragma once

#include "cli/policy_file.h"
#include "cli/run/options.h"

namespace egret::cli {

// Runs the policy's command in a process of its own, with no input and with all its output on
// stderr. Succeeds only if it exits with 0 and nobody has tried to end it. Nothing of its sandbox
// is alive after that. It forks, so there must be no other thread.
Status run_apart(PolicyFile policy, const RunOptions& options);

}  // namespace egret::cli
