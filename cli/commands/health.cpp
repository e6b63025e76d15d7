#include "base/environment.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "control/registry.h"

namespace egret::cli {
namespace {

Result<int> check_health(const Globals& /*globals*/) {
  EGRET_ASSIGN(const Path state, state_folder());
  EGRET_ASSIGN(auto runs, control::live_runs(state));
  std::erase_if(runs, [](const control::LiveRun& run) { return run.command != "serve"; });
  if (runs.empty())
    say("no `egret serve` is running with the state folder {}", printable(state.native()));

  control::Message request;
  request.set("command", "health");
  bool any_ready = false;
  for (const control::LiveRun& run : runs) {
    const auto answer = control::ask(state, run, request);
    const bool ready = answer && answer->texts("errors").empty();
    const std::string cause = ready    ? ""
                              : answer ? answer->texts("errors").front()
                                       : answer.error().message;
    print("run {}: {}{}", printable(run.id), ready ? "ready" : "not ready: ", printable(cause));
    any_ready = any_ready || ready;
  }
  return any_ready ? exit_success : exit_negative;
}

}  // namespace

Command health_command() {
  return {.name = "health",
          .summary = "Exit with 0 if a `serve` is ready for requests",
          .run = check_health};
}

}  // namespace egret::cli
