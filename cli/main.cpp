#include <sys/prctl.h>
#include <sys/resource.h>

#include <exception>

#include "cli/command_line.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "sandbox-launcher/sandbox.h"

namespace {

// This process holds real credentials. It leaves no core dump, and other processes of the same
// user cannot read its memory or its environment.
bool forbid_dumps() { return ::prctl(PR_SET_DUMPABLE, 0) == 0; }

}  // namespace

int main(int argc, char** argv) try {
  using namespace egret::cli;

  if (const auto status = egret::sandbox::run_helper_if_asked(argc, argv)) return *status;
  if (!forbid_dumps()) {
    say("cannot turn core dumps off");
    return exit_not_started;
  }
  const std::vector<Command> commands{
      demo_command(),    init_command(),      run_command(),       shell_command(),
      serve_command(),   ps_command(),        logs_command(),      stop_command(),
      restart_command(), kill_command(),      approvals_command(), approve_command(),
      deny_command(),    dashboard_command(), reload_command(),    health_command(),
      allow_command(),   validate_command(),  trust_command(),     policy_command(),
      presets_command(), vault_command(),     token_command(),     audit_command(),
      why_command(),     env_command(),       ca_command(),        doctor_command(),
      mcp_command(),     pins_command(),      build_command(),     cache_command(),
      pack_command(),    unpack_command(),    review_command(),    fleet_command(),
  };
  return run_command_line(commands, {argv + 1, argv + argc});
} catch (const std::exception& failure) {
  egret::cli::say("internal error: {}", failure.what());
  return egret::cli::exit_not_started;
}
