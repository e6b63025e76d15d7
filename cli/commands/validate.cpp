#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/drafting/rulings.h"
#include "cli/exposed_secrets.h"
#include "cli/policy_file.h"
#include "cli/policy_reader.h"
#include "cli/preset_mirrors.h"
#include "cli/sharing/base_advice.h"
#include "policy/lint/lint.h"
#include "policy/trial/expectation.h"

namespace egret::cli {
namespace {

// Where a run would work if it were started here without -w.
Path default_workspace_of(const PolicyFile& policy) {
  std::error_code ignored;  // With no current folder, there is no .env in it to warn of.
  return policy.sandbox.workspace.value_or(
      policy.discovered ? policy.path->parent_path() : std::filesystem::current_path(ignored));
}

// These cost too much, or would be seen too often, for a run to give them.
void warn_of_doubtful_rules(const PolicyFile& file) {
  constexpr std::size_t most = 100;
  std::vector<policy::Binding> bindings;
  bindings.reserve(file.credentials.size());
  for (const vault::CredentialSpec& spec : file.credentials) {
    bindings.push_back({spec.name, file.document["credentials"][spec.name].position(), &spec.hosts,
                        spec.allows_foreign, spec.type != vault::Type::aws_sigv4});
  }
  std::vector<policy::Remark> remarks;
  if (file.policy.mode == policy::Mode::observe) {
    remarks.push_back({file.document["mode"].position(),
                       "`mode: observe` allows whatever no rule denies; draft rules with `egret "
                       "policy suggest`, then remove it"});
  }
  for (auto some :
       {policy::find_dead_rules(file.policy), policy::find_open_rules(file.policy, bindings),
        policy::find_idle_credentials(file.policy, bindings)}) {
    std::ranges::move(some, std::back_inserter(remarks));
  }
  for (const auto& remark : std::span(remarks).first(std::min(remarks.size(), most)))
    say("warning: {}: {}", remark.position, safe_to_show(remark.text));
  if (remarks.size() > most) say("warning: and {} more about rules", remarks.size() - most);
}

Result<int> validate_policy(const Globals& globals) {
  EGRET_ASSIGN(PolicyFile policy, load_untrusted_policy(globals));
  EGRET_TRY(policy::Expectation::read_all(policy.document["tests"]));
  EGRET_TRY(add_preset_mirrors(policy));
  for (const auto& warning : policy.warnings) say("warning: {}", warning);
  warn_of_doubtful_rules(policy);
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
  const std::size_t for_commands = policy.commands.ask.size() + policy.commands.deny.size();
  print("{} is valid: {}, {}{}, {}{}", shown_path(*policy.path),
        counted(policy.policy.listed(policy::Verdict::allow).size(), "allow rule"),
        asking > 0 ? counted(asking, "ask rule") + ", " : "",
        counted(policy.policy.listed(policy::Verdict::deny).size(), "deny rule"),
        for_commands > 0 ? counted(for_commands, "command rule") + ", " : "",
        counted(policy.credentials.size(), "credential"));
  return exit_success;
}

}  // namespace

Command validate_command() {
  return {.name = "validate", .summary = "Check the policy for mistakes", .run = validate_policy};
}

}  // namespace egret::cli
