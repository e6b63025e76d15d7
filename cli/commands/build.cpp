#include <memory>

#include "base/byte_size.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/environment/needs.h"
#include "cli/environment/provision.h"
#include "cli/policy_reader.h"
#include "cli/run/sandboxed_run.h"

namespace egret::cli {
namespace {

struct BuildOptions {
  RunOptions run;
  bool force = false;
};

Result<int> build_for_policy(const Globals& globals, const BuildOptions& options) {
  EGRET_TRY(check_run_usage(options.run));
  EGRET_ASSIGN(const Path path, require_policy(globals));
  EGRET_ASSIGN(const PolicyFile policy, load_trusted_policy(globals));
  for (const auto& warning : policy.warnings) say("warning: {}", warning);
  if (!has_environment(policy)) {
    say("there is nothing to build: {} has no sandbox.runtime or sandbox.build", shown_path(path));
    return exit_success;
  }
  EGRET_ASSIGN(const Needs needs, Needs::of(policy, options.run));
  const auto ready = provide_environment(needs, options.force ? Demand::forced : Demand::asked);
  if (!ready) {
    complain(ready.error().message);
    return exit_negative;
  }
  say("the environment is ready ({})", byte_size_text(ready->entry.record().size));
  return exit_success;
}

}  // namespace

Command build_command() {
  const auto options = std::make_shared<BuildOptions>();
  auto parameters = options->run.sandbox_parameters();
  parameters.push_back({"--force", &options->force, "Build it again, though nothing has changed"});
  return {.name = "build",
          .summary = "Make the policy's environment, unless it is in the cache",
          .parameters = std::move(parameters),
          .run = [options](const Globals& globals) { return build_for_policy(globals, *options); }};
}

}  // namespace egret::cli
