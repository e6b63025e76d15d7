#pragma once

#include "cli/command.h"
#include "cli/policy_file.h"
#include "cli/run/options.h"

namespace egret::cli {

// Runs a command in a sandbox whose only route is a gateway, and returns its exit status.
Result<int> run_sandboxed(const Globals& globals, const RunOptions& options);

// The same under a policy that is trusted and complete, with the environment that `options` has.
Result<int> run_under(PolicyFile policy, const RunOptions& options);

// Finds mistakes on the command line.
Status check_run_usage(const RunOptions& options);

}  // namespace egret::cli
