#include "cli/live/answering.h"

#include "cli/live/reloading.h"
#include "cli/policy_edit.h"

namespace egret::cli {
namespace {

// Returns what went wrong.
std::vector<std::string> reload_quietly(const Path& state_folder, const Path& policy) {
  const auto runs = control::live_runs(state_folder);
  if (!runs) return {runs.error().message};
  std::vector<std::string> failures;
  for (const control::LiveRun& run : *runs) {
    if (!uses_policy(run, policy)) continue;
    const auto answer = control::ask(state_folder, run, reload_request(policy));
    for (const std::string& cause :
         answer ? control::list_in(*answer, "errors") : std::vector{answer.error().message})
      failures.push_back(fmt::format("run {}: {}", run.id, cause));
  }
  return failures;
}

}  // namespace

// The rule comes first, since that is what can be refused, and the reload last, since it would let
// the request go with nobody's name on it.
Result<Answered> answer_request(const Path& state_folder, std::string_view id,
                                std::string_view choice, const control::Actor& actor) {
  EGRET_ASSIGN(const auto held, control::find_held(state_folder, id, choice));
  Answered answered{held.shown};
  if (choice != "always") {
    EGRET_TRY(control::answer_held(state_folder, held, choice, actor));
    return answered;
  }
  const auto policy = held.run.policy_of(held.shown.text("agent"));
  if (!policy) return Error{"its run has no policy file", EINVAL};
  answered.policy = *policy;
  EGRET_ASSIGN(answered.rule, rule_to_add(held.shown.text("suggested_rule")));
  if (const auto added = add_allow_rule(answered.policy, held.run.discovered, answered.rule);
      !added)
    return Error{added.error().message, EPERM};
  const Status taken = control::answer_held(state_folder, held, choice, actor);
  answered.warnings = reload_quietly(state_folder, answered.policy);
  if (taken) return answered;
  return Error{
      fmt::format("{}; but `{}` was added to the policy", taken.error().message, answered.rule),
      taken.error().code};
}

}  // namespace egret::cli
