#include "cli/commands.h"
#include "cli/run/sandboxed_run.h"

namespace egret::cli {

Command shell_command() {
  const auto options = std::make_shared<RunOptions>();
  options->shell = true;
  return {.name = "shell",
          .summary = "Open a shell in the sandbox",
          .parameters = options->parameters(),
          .run = [options](const Globals& globals) { return run_sandboxed(globals, *options); },
          .failure_status = exit_not_started};
}

}  // namespace egret::cli
