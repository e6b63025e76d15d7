// Getting a policy its environment: from the cache, or by making it. Making one forks, so there
// must be no other thread.
#pragma once

#include "cli/policy_file.h"
#include "cli/run/options.h"

namespace egret::cli {

struct Environment;
struct Needs;

enum class Demand {
  implied,  // By another command.
  asked,    // With `egret build`.
  forced,
};

Result<Environment> provide_environment(const Needs& needs, Demand demand);

// Sets `options.environment`, if the policy has one. With `options.plan` it makes nothing. The
// environment stays in the cache until the result is closed. `policy` is as it was loaded.
Result<Fd> furnish_run(const PolicyFile& policy, RunOptions& options);

}  // namespace egret::cli
