#include "cli/run/preparation.h"

#include "base/environment.h"
#include "base/text.h"
#include "cli/client_setup.h"
#include "cli/console.h"
#include "cli/exposed_secrets.h"
#include "cli/open_vault.h"
#include "cli/review/keeping.h"
#include "cli/run/planning.h"
#include "sandbox-launcher/system_secrets.h"
#include "tls-mitm/nss_store.h"

namespace egret::cli {
namespace {

// The plan knows credentials by name alone, so a value could still be in another variable.
Status refuse_real_values(const sandbox::SandboxPlan& plan,
                          const std::vector<vault::Credential>& credentials) {
  constexpr std::size_t shortest_telling_value = 8;
  for (const vault::Credential& credential : credentials) {
    for (const auto& [name, value] : plan.environment) {
      const auto is_in_it = [&, text = value](vault::Role role) {
        const std::string_view real = credential.value_of(role);
        return real.size() >= shortest_telling_value && contains(text, real);
      };
      if (std::ranges::none_of(credential.roles(), is_in_it)) continue;
      return error(
          "{} would carry the real value of {} into the sandbox; take it out of "
          "sandbox.env or sandbox.env_passthrough",
          printable(name), credential.spec.name);
    }
  }
  return {};
}

// Such a command would be refused once this run had begun.
Status refuse_scripts_within_reach(const sandbox::SandboxPlan& plan, const PolicyFile& policy) {
  for (const vault::CredentialSpec& credential : policy.credentials) {
    for (const Path& script : credential.source.scripts) {
      const auto holds_it = [&script](const Path& place) { return is_within(script, place); };
      if (std::ranges::any_of(plan.writable_paths(), holds_it))
        return vault::script_within_reach(script);
    }
  }
  return {};
}

Status permit_logins(const RunOptions& options, const PolicyFile& policy, LiveAgents& agents) {
  if (policy.fleet && !options.login.empty())
    return error("--login would give one gateway of a fleet a token that the others lack");
  for (const std::string& name : options.login) {
    const auto spec = std::ranges::find(policy.credentials, name, &vault::CredentialSpec::name);
    if (spec == policy.credentials.end() || !spec->mint.refreshes) {
      return error("--login takes a credential of the policy's that has `grant: refresh_token`");
    }
    EGRET_TRY(make_vault_if_absent());
    agents.permit_login(name);
  }
  return {};
}

// A reload would give a build the agent's rules.
PolicyFile beyond_reloads(PolicyFile policy) {
  policy.path.reset();
  return policy;
}

Status list_phantoms(const std::vector<vault::Credential>& credentials, const Path& file) {
  std::string lines;
  for (const vault::Credential& credential : credentials) {
    for (const vault::Role role : credential.roles())
      lines.append(credential.phantom_of(role)).append("\n");
  }
  return lines.empty() ? Status() : replace_file(file, "egret-phantoms 1\n" + lines);
}

}  // namespace

Result<Preparation> prepare_run(PolicyFile policy, const RunOptions& options,
                                Detachment* detachment) {
  // It takes time to load, but it also keeps the stderr that it is started with.
  EGRET_ASSIGN(auto helper, detachment == nullptr ? sandbox::HelperProcess::spawn() : nullptr);
  EGRET_ASSIGN(Path state, open_state_folder());
  EGRET_ASSIGN(sandbox::PlanRequest request, plan_request(policy, options, state));
  std::string id = RunLog::new_id();
  const bool is_build = request.environment.is_being_made();
  request.changes_folder =
      is_build ? options.environment.changes_folder : reviews_folder(state) / id;
  LiveAgents agents(state, false);
  EGRET_TRY(agents.join_fleet(policy, id));
  EGRET_ASSIGN(auto authority, agents.keys().authority());
  if (auto database = tls::nss_store(state, authority.certificate_pem())) {
    request.nss_database = std::move(*database);
  } else {
    say("warning: Chromium will not trust the gateway: {}", database.error().message);
  }
  request.system_secrets = sandbox::seek_system_secrets();  // A thread, so after nss_store().
  EGRET_TRY(permit_logins(options, policy, agents));
  EGRET_TRY(agents.add(is_build ? beyond_reloads(policy) : policy));
  const auto& credentials = agents.entries().front().agent->credentials;

  if (is_build) EGRET_TRY(list_phantoms(credentials, options.environment.phantoms_file));
  request.ca_certificate = authority.certificate_pem();
  const vault::Delivery phantoms = proxy::delivery_to(*agents.entries().front().agent);
  request.phantoms = phantoms.variables;
  request.home_files = phantoms.files;
  request.git_settings = git_helpers_for(phantoms);
  EGRET_ASSIGN(sandbox::SandboxPlan plan, sandbox::make_plan(request));
  EGRET_TRY(refuse_real_values(plan, credentials));
  EGRET_TRY(refuse_scripts_within_reach(plan, policy));
  for (const auto& warning : plan.warnings) say("warning: {}", warning);
  const auto visible = [&plan](const Path& file) { return plan.exposes(file); };
  for (const auto& warning : warn_of_exposed_secrets(credentials, plan.workspace, visible)) {
    say("warning: {}", warning);
  }
  if (options.make_way) EGRET_TRY(options.make_way());
  if (detachment != nullptr) {
    EGRET_TRY(detachment->leave_terminal());
    EGRET_ASSIGN(helper, sandbox::HelperProcess::spawn());
  }
  EGRET_ASSIGN(auto review,
               is_build ? std::optional<ReviewStore>() : begin_review(plan, policy.agent));
  EGRET_TRY(sandbox::order(plan, *helper));  // It is made while the log is opened.
  return Preparation{std::move(policy),    std::move(state),  std::move(plan), std::move(agents),
                     std::move(authority), std::move(helper), std::move(id),   std::move(review)};
}

}  // namespace egret::cli
