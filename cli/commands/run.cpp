#include "cli/commands.h"
#include "cli/run/sandboxed_run.h"

namespace egret::cli {

Command run_command() {
  const auto options = std::make_shared<RunOptions>();
  auto parameters = options->parameters();
  parameters.push_back(
      {"-d,--detach", &options->detach, "Run in the background, and print the run's id"});
  return {.name = "run",
          .summary = "Run a command in the sandbox",
          .parameters = std::move(parameters),
          .run = [options](const Globals& globals) { return run_sandboxed(globals, *options); },
          .failure_status = exit_not_started,
          .rest = &options->command};
}

}  // namespace egret::cli
