#include "cli/run/sandboxed_run.h"

#include "base/environment.h"
#include "base/text.h"
#include "cli/client_setup.h"
#include "cli/console.h"
#include "cli/exposed_secrets.h"
#include "cli/open_vault.h"
#include "cli/policy_file.h"
#include "cli/run/live_run.h"
#include "cli/run/planning.h"
#include "cli/run/summary.h"
#include "proxy/limits.h"
#include "proxy/server/gateway_thread.h"
#include "sandbox-launcher/sandbox.h"
#include "sandbox-launcher/signals.h"
#include "sandbox-launcher/system_secrets.h"
#include "tls-mitm/authority.h"
#include "tls-mitm/nss_store.h"

namespace egret::cli {
namespace {

Status check_usage(const RunOptions& options) {
  for (const std::string& text : options.allow) {
    const auto rule = policy::Policy().allow_typed(text);
    if (!rule) return error("--allow: {}", rule.error().message);
  }
  if (options.backend && !sandbox::backend_named(*options.backend)) {
    return error(R"(--backend: "{}" is none of {})", printable(*options.backend),
                 fmt::join(sandbox::backend_names, ", "));
  }
  if (options.image && !sandbox::is_image_name(*options.image)) {
    return error(R"(--image: "{}" is not an image's name, such as debian:12)",
                 printable(*options.image));
  }
  return {};
}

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

// Everything that a run needs, with its sandbox in the making.
struct Preparation {
  PolicyFile policy;
  Path state_folder;
  sandbox::SandboxPlan plan;
  LiveAgents agents;
  tls::Authority authority;
  std::unique_ptr<sandbox::HelperProcess> helper;

  const std::shared_ptr<const proxy::Agent>& agent() const {
    return agents.entries().front().agent;
  }
};

Result<Preparation> prepare_run(PolicyFile policy, const RunOptions& options) {
  EGRET_ASSIGN(auto helper, sandbox::HelperProcess::spawn());
  EGRET_ASSIGN(Path state, open_state_folder());
  EGRET_ASSIGN(sandbox::PlanRequest request, plan_request(policy, options, state));
  EGRET_ASSIGN(auto authority, tls::Authority::open(state));
  if (auto database = tls::nss_store(state, authority.certificate_pem())) {
    request.nss_database = std::move(*database);
  } else {
    say("warning: Chromium will not trust the gateway: {}", database.error().message);
  }
  request.system_secrets = sandbox::seek_system_secrets();  // A thread, so after nss_store().
  LiveAgents agents(state);
  EGRET_TRY(permit_logins(options, policy, agents));
  EGRET_TRY(agents.add(policy));
  const auto& credentials = agents.entries().front().agent->credentials;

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
  EGRET_TRY(sandbox::order(plan, *helper));  // It is made while the log is opened.
  return Preparation{std::move(policy), std::move(state),     std::move(plan),
                     std::move(agents), std::move(authority), std::move(helper)};
}

Result<std::unique_ptr<RunLog>> begin_log(const Preparation& run, const RunOptions& options) {
  const PolicyFile& policy = run.policy;
  EGRET_ASSIGN(auto log, RunLog::open(run.state_folder, policy.agent, policy.audit));
  log->note_credentials(*run.agent(), nullptr);
  log->keep_policy(policy);
  std::vector<std::string> names;
  for (const vault::CredentialSpec& credential : policy.credentials)
    names.push_back(credential.name);
  const std::string policy_path = policy.path.value_or("").string();
  EGRET_TRY(log->note_start({{"command", run.plan.command},
                             {"workspace", std::string_view(run.plan.workspace.native())},
                             {"policy", std::string_view(policy_path)},
                             {"policy_digest", std::string_view(policy.digest)},
                             {"backend", sandbox::name_of(run.plan.backend)},
                             {"image", std::string_view(run.plan.image.id)},
                             {"allow", options.allow},
                             {"credentials", names}}));
  return log;
}

// When this returns, nothing of the sandbox is alive. `signals` goes on holding back those meant
// for the command: agents end at the second Ctrl-C, and a third must not cost the log its seal.
Result<int> run_behind_gateway(Preparation& run, RunLog& log, const RunOptions& options,
                               std::optional<sandbox::Signals>& signals) {
  EGRET_ASSIGN(const auto box, sandbox::prepare(run.plan, std::move(run.helper)));
  proxy::limits::raise_descriptor_limit();  // Only now, so that the command keeps the operator's.
  const auto inside = [&box](int domain, int type, int protocol) {
    return box->open_socket(domain, type, protocol);
  };
  EGRET_ASSIGN(const auto gateway,
               proxy::GatewayThread::start({run.agent(), log.book(), run.authority, inside,
                                            box->relay(), run.policy.sandbox.published_ports,
                                            run.policy.sandbox.host_ports}));
  const RunKeeper keeper(run.agents, log, *gateway, options, run.state_folder);
  signals.emplace();
  return box->run([&](const sandbox::Notice& notice) {
    say("{}", notice.message);
    log.book().record(
        run.policy.agent, "sandbox",
        {{"kind", std::string_view(notice.kind)}, {"detail", std::string_view(notice.message)}});
  });
}

}  // namespace

Result<int> run_sandboxed(const Globals& globals, const RunOptions& options) {
  if (const Status usage = check_usage(options); !usage) {
    say("{}", usage.error().message);
    return exit_invalid;
  }
  EGRET_ASSIGN(PolicyFile policy, load_trusted_policy(globals));
  for (const auto& warning : policy.warnings) say("warning: {}", warning);
  if (!options.shell && options.command.empty() && policy.command.empty()) {
    say("name a command to run, or set `command` in the policy");
    return exit_invalid;
  }
  EGRET_TRY(add_run_options(policy, options));
  if (options.plan) return print_plan(policy, options);

  EGRET_ASSIGN(Preparation run, prepare_run(std::move(policy), options));
  EGRET_ASSIGN(const auto log, begin_log(run, options));
  debug(fmt::format("run {} of {}", log->id(), printable(run.policy.agent)));

  std::optional<sandbox::Signals> signals;
  const auto writable = run.plan.writable_paths();
  const Status noted = note_writable_paths(run.policy, writable);
  auto status = noted ? run_behind_gateway(run, *log, options, signals) : noted.error();
  if (const Status ended = noted ? note_run_ended(writable) : Status{}; !ended) {
    say("warning: {}", ended.error().message);
  }
  if (const Status sealed = log->seal(status ? *status : exit_not_started); !sealed) {
    say("warning: {}", sealed.error().message);
  }
  print_summary(log->book().open(run.policy.agent).tally, log->id(), run.policy);
  return status;
}

}  // namespace egret::cli
