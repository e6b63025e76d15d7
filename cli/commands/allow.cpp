
#include <algorithm>
#include <memory>

#include "base/environment.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/live/reloading.h"
#include "cli/policy_edit.h"
#include "cli/policy_reader.h"
#include "cli/sharing/base_advice.h"

namespace egret::cli {
namespace {

struct AllowOptions {
  std::string rule;
  std::optional<std::string> target;
};

Result<int> apply_to_live_runs(const Path& policy) {
  EGRET_ASSIGN(const Path state, state_folder());
  EGRET_ASSIGN(auto runs, control::live_runs(state));
  std::erase_if(runs, [&policy](const control::LiveRun& run) { return !uses_policy(run, policy); });
  return reload_runs(state, runs, policy) ? exit_success : exit_negative;
}

Result<int> allow_rule(const Globals& globals, const AllowOptions& options) {
  const std::string typed = options.target ? options.rule + " " + *options.target : options.rule;
  EGRET_ASSIGN(const std::string rule, rule_to_add(typed));
  EGRET_ASSIGN(const Path path, require_policy(globals));
  // This is where the operator may be asked.
  EGRET_ASSIGN(const PolicyFile before, load_trusted_policy(globals));
  EGRET_ASSIGN(const auto policy, add_allow_rule(path, !globals.policy_file, rule));
  if (policy) {
    say("added `{}` to {}", rule, shown_path(path));
    for (const auto& warning : policy->warnings) say("warning: {}", warning);
  } else {
    say("{} already has the rule `{}`", shown_path(path), rule);
  }
  say_if_bases_refuse(before, rule);
  return apply_to_live_runs(path);
}

}  // namespace

Command allow_command() {
  const auto options = std::make_shared<AllowOptions>();
  return {.name = "allow",
          .summary = "Add a rule to the policy, and apply it to its live runs",
          .parameters = {{"RULE", &options->rule,
                          "[METHODS ][http://]HOST[:PORT][/PATH], or preset:NAME"},
                         {"TARGET", &options->target, "The rest, if RULE is only the methods"}},
          .run = [options](const Globals& globals) { return allow_rule(globals, *options); }};
}

}  // namespace egret::cli
