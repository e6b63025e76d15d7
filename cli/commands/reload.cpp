#include <algorithm>
#include <memory>

#include "base/environment.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/live/reloading.h"
#include "cli/policy_file.h"
#include "cli/trust/review.h"

namespace egret::cli {
namespace {

// An agent's name means that agent's policy alone. Nothing means all of the run's.
std::optional<Path> policy_meant(const control::LiveRun& run, const std::optional<Path>& named,
                                 const std::optional<std::string>& name) {
  return named || !name ? named : run.policy_of(*name);
}

// A run cannot ask, so the question is put here. Whatever is still wrong, the run itself reports.
void offer_to_trust(const std::vector<control::LiveRun>& runs, const std::optional<Path>& named,
                    const std::optional<std::string>& name) {
  std::vector<std::string> asked;
  for (const control::LiveRun& run : runs) {
    const auto only = policy_meant(run, named, name);
    for (const std::string& policy : run.policies) {
      if ((only && !is_same_file(policy, *only)) || std::ranges::count(asked, policy) > 0) continue;
      asked.push_back(policy);
      static_cast<void>(load_trusted_policy_at(policy, run.discovered, true));
    }
  }
}

Result<int> reload(const Globals& globals, const std::optional<std::string>& name) {
  std::optional<Path> only;
  if (globals.policy_file) {
    EGRET_ASSIGN(only, find_policy(globals));
  }
  if (std::error_code ignored; only && std::filesystem::is_directory(*only, ignored)) {
    return error("-c takes one policy file here; leave it out to reload a whole folder");
  }
  EGRET_ASSIGN(const Path state, state_folder());
  EGRET_ASSIGN(auto runs, control::live_runs(state));
  if (name) std::erase_if(runs, [&](const auto& run) { return !goes_by(run, *name); });
  if (name && runs.empty())
    return error("no live run has the id or the agent \"{}\"", printable(*name));

  std::erase_if(runs, [&](const auto& run) {
    return only ? !uses_policy(run, *only) : run.policies.empty();
  });
  if (runs.empty()) {
    say("no live run has {} to reload", only ? "that policy" : "a policy file");
    return exit_negative;
  }
  if (trust::can_confirm()) offer_to_trust(runs, only, name);
  bool all_well = true;
  for (const control::LiveRun& run : runs) {
    all_well = reload_runs(state, {run}, policy_meant(run, only, name)) && all_well;
  }
  return all_well ? exit_success : exit_invalid;
}

}  // namespace

Command reload_command() {
  const auto name = std::make_shared<std::optional<std::string>>();
  return {.name = "reload",
          .summary = "Apply edits to the policies of live runs",
          .parameters = {{"RUN", name.get(),
                          "A run's id or name, or an agent's name; by default, all"}},
          .run = [name](const Globals& globals) { return reload(globals, *name); }};
}

}  // namespace egret::cli
