#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/exposed_secrets.h"
#include "cli/policy_file.h"
#include "cli/policy_reader.h"
#include "cli/preset_mirrors.h"
#include "cli/sharing/base_advice.h"

namespace egret::cli {
namespace {

// Where a run would work if it were started here without -w.
Path default_workspace_of(const PolicyFile& policy) {
  std::error_code ignored;  // With no current folder, there is no .env in it to warn of.
  return policy.sandbox.workspace.value_or(
      policy.discovered ? policy.path->parent_path() : std::filesystem::current_path(ignored));
}

Result<int> validate_policy(const Globals& globals) {
  EGRET_ASSIGN(PolicyFile policy, load_untrusted_policy(globals));
  EGRET_TRY(add_preset_mirrors(policy));
  for (const auto& warning : policy.warnings) say("warning: {}", warning);
  for (const policy::Rule& rule : policy.policy.allow.rules()) {
    if (rule.carriage() == policy::Carriage::http) continue;
    say("note: {}: `{}` is not inspected: only its bytes and duration are logged", rule.position(),
        rule.text());
  }
  say_what_bases_do(policy);

  // Fetching credentials is acting on the policy's word.
  if (const Status trusted = check_trust(policy); !trusted) {
    say("note: {}", trusted.error().message);
    if (!policy.credentials.empty()) say("note: until then, .env is not checked for real values");
  } else {
    for (const auto& warning : warn_of_exposed_secrets(policy, default_workspace_of(policy))) {
      say("warning: {}", warning);
    }
  }
  const std::size_t asking = policy.policy.listed(policy::Verdict::ask).size();
  print("{} is valid: {}, {}{}, {}", shown_path(*policy.path),
        counted(policy.policy.listed(policy::Verdict::allow).size(), "allow rule"),
        asking > 0 ? counted(asking, "ask rule") + ", " : "",
        counted(policy.policy.listed(policy::Verdict::deny).size(), "deny rule"),
        counted(policy.credentials.size(), "credential"));
  return exit_success;
}

}  // namespace

Command validate_command() {
  return {.name = "validate", .summary = "Check the policy for mistakes", .run = validate_policy};
}

}  // namespace egret::cli
