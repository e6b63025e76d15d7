// `kill`, `stop` and `restart`.

#include <memory>

#include "base/duration.h"
#include "base/environment.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/fleet/access.h"
#include "cli/fleet/orders.h"
#include "cli/policy_file.h"
#include "cli/run/recipe.h"
#include "cli/run/sandboxed_run.h"
#include "control/runs.h"

namespace egret::cli {
namespace {

using control::Target;

struct StopOptions {
  std::optional<std::string> name;
  bool all = false;
  std::optional<std::string> timeout;

  std::vector<Parameter> choice() {
    return {{"RUN", &name, "A run's id or name, or an agent's name"},
            {"--all", &all, "Every live run"}};
  }
  Parameter timeout_parameter() {
    return {"-t,--timeout", &timeout,
            "How long the command has to end before it is killed: 10s by default", "DURATION"};
  }
};

Result<std::chrono::seconds> grace_of(const StopOptions& options) {
  const std::string typed = options.timeout.value_or("10s");
  if (typed == "0") return std::chrono::seconds(0);
  auto grace = parse_duration(parse_number<unsigned>(typed) ? typed + "s" : typed);
  if (!grace) return error("--timeout: {}", grace.error().message);
  return grace;
}

Result<std::vector<Target>> targets_chosen(const Path& state, const StopOptions& options) {
  if (options.name) return control::live_targets_named(state, *options.name);
  EGRET_ASSIGN(const auto runs, control::live_runs(state));
  if (runs.empty()) say("no run is live");
  std::vector<Target> targets;
  targets.reserve(runs.size());
  for (const control::LiveRun& run : runs) targets.push_back({run});
  return targets;
}

// With no grace, it kills. All are given the order before any is waited for.
int end_targets(const Path& state, const std::vector<Target>& targets,
                std::optional<std::chrono::seconds> grace) {
  const auto actor = control::Actor::user("cli");
  std::vector<Status> outcomes;
  outcomes.reserve(targets.size());
  for (const Target& target : targets)
    outcomes.push_back(grace ? control::stop(state, target, actor, *grace)
                             : control::kill(state, target, actor));

  int status = exit_success;
  for (std::size_t i = 0; i < targets.size(); ++i) {
    const Target& target = targets[i];
    const bool ends = !target.is_served() || (grace && target.agent.empty());
    if (outcomes[i] && ends)
      outcomes[i] = control::await_end(state, target.run, grace.value_or(std::chrono::seconds(0)));
    if (!outcomes[i]) {
      complain(outcomes[i].error().message);
      status = exit_negative;
      continue;
    }
    const std::string undoing =
        printable(shell_quote(target.agent.empty() ? target.run.id : target.agent));
    say("{} {}{}", grace ? "stopped" : "killed", target.text(),
        ends ? "" : fmt::format(": its requests are refused until `egret restart {}`", undoing));
  }
  return status;
}

Result<int> order_across_fleet(const FleetAccess& fleet, const std::optional<std::string>& name,
                               const char* command, std::chrono::seconds grace) {
  control::Message order = control::order_from(control::Actor::user("fleet"), command);
  order.set("grace", grace.count());
  EGRET_ASSIGN(const FleetOutcome outcome, order_in_fleet(fleet, name, order));
  return outcome.tell();
}

Result<int> end_chosen(const Globals& globals, const StopOptions& options,
                       std::optional<std::chrono::seconds> grace) {
  if (options.all == options.name.has_value())
    return error("name a run or an agent, or give --all");
  EGRET_ASSIGN(const auto fleet, FleetAccess::open(globals));
  if (fleet)
    return order_across_fleet(*fleet, options.name, grace ? "stop" : "kill",
                              grace.value_or(std::chrono::seconds(0)));
  EGRET_ASSIGN(const Path state, state_folder());
  EGRET_ASSIGN(const auto targets, targets_chosen(state, options));
  return end_targets(state, targets, grace);
}

Result<int> restart_run(const Globals& globals, const std::string& name,
                        const StopOptions& options) {
  EGRET_ASSIGN(const auto grace, grace_of(options));
  EGRET_ASSIGN(const auto fleet, FleetAccess::open(globals));
  if (fleet) return order_across_fleet(*fleet, name, "resume", grace);
  EGRET_ASSIGN(const Path state, state_folder());
  EGRET_ASSIGN(const Target target, control::one_target_named(state, name));
  const control::LiveRun& run = target.run;
  if (target.is_served() && !run.has_ended()) {
    EGRET_TRY(control::resume(state, target, control::Actor::user("cli")));
    say("{} is served again", target.text());
    return exit_success;
  }
  if (!control::is_flagged(run.details, "detached"))
    return error("run {} was not started with `run -d`; start it again the way that it was",
                 printable(run.id));

  Recipe recipe = Recipe::read(run.details);
  if (recipe.folder.empty())
    return error("the command of run {} held a secret, and so was not kept", printable(run.id));
  EGRET_TRY(recipe.enter_folder());
  EGRET_ASSIGN(const PolicyFile policy, load_trusted_policy(recipe.globals));
  if (!policy.path && !run.policies.empty())
    return error("its policy, {}, is gone", printable(run.policies.front()));
  recipe.options.make_way = [&]() -> Status {
    if (run.has_ended() || end_targets(state, {target}, grace) == exit_success) return {};
    return error("the new run was not started");
  };
  auto status = run_sandboxed(recipe.globals, recipe.options);
  if (status) return status;
  complain(status.error().message);
  return exit_not_started;
}

}  // namespace

Command kill_command() {
  const auto options = std::make_shared<StopOptions>();
  return {.name = "kill",
          .summary = "Cut a run's network and end all its processes, at once",
          .parameters = options->choice(),
          .run = [options](const Globals& globals) {
            return end_chosen(globals, *options, std::nullopt);
          }};
}

Command stop_command() {
  const auto options = std::make_shared<StopOptions>();
  auto parameters = options->choice();
  parameters.push_back(options->timeout_parameter());
  const auto run = [options](const Globals& globals) -> Result<int> {
    EGRET_ASSIGN(const auto grace, grace_of(*options));
    return end_chosen(globals, *options, grace);
  };
  return {.name = "stop",
          .summary = "Ask a run to end, and kill it if it does not",
          .parameters = std::move(parameters),
          .run = run};
}

Command restart_command() {
  const auto options = std::make_shared<StopOptions>();
  const auto name = std::make_shared<std::string>();
  return {.name = "restart",
          .summary = "Start a detached run again, or let a halted agent of `serve` go on",
          .parameters = {{"RUN", name.get(), "A run's id or name, or an agent's name"},
                         options->timeout_parameter()},
          .run = [name, options](const Globals& globals) {
            return restart_run(globals, *name, *options);
          }};
}

}  // namespace egret::cli
