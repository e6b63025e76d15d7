#include "cli/run/sandboxed_run.h"

#include "base/environment.h"
#include "base/text.h"
#include "cli/console.h"
#include "cli/environment/provision.h"
#include "cli/review/keeping.h"
#include "cli/run/live_run.h"
#include "cli/run/planning.h"
#include "cli/run/preparation.h"
#include "cli/run/recipe.h"
#include "cli/run/summary.h"
#include "proxy/limits.h"
#include "proxy/server/gateway_thread.h"
#include "sandbox-launcher/commands/passwords.h"
#include "sandbox-launcher/sandbox.h"
#include "sandbox-launcher/signals.h"

namespace egret::cli {
namespace {

Result<std::unique_ptr<RunLog>> begin_log(const Preparation& run, const RunOptions& options) {
  const PolicyFile& policy = run.policy;
  EGRET_ASSIGN(auto log, RunLog::open(run.state_folder, policy.agent, policy.audit, run.id));
  log->note_credentials(*run.agent(), nullptr);
  log->keep_policy(policy);
  std::vector<std::string> names;
  for (const vault::CredentialSpec& credential : policy.credentials)
    names.push_back(credential.name);
  const std::string policy_path = policy.path.value_or("").string();
  const std::string name = options.name.value_or("");
  const LoggedLayers layers(policy);
  const auto command = sandbox::commands::without_passwords(run.plan.command);
  EGRET_TRY(log->note_start({{"command", command},
                             {"workspace", std::string_view(run.plan.workspace.native())},
                             {"policy", std::string_view(policy_path)},
                             {"policy_digest", std::string_view(policy.digest)},
                             {"base_digests", layers.base_digests},
                             {"policy_files", layers.files},
                             {"backend", sandbox::name_of(run.plan.backend)},
                             {"image", std::string_view(run.plan.image.id)},
                             {"name", std::string_view(name)},
                             {"allow", options.allow},
                             {"credentials", names}}));
  return log;
}

control::Message details_of(const Preparation& run, RunLog& log, const Globals& globals,
                            const RunOptions& options) {
  control::Message details;
  if (options.name) details.set("name", *options.name);
  details.set("detached", control::flag(options.detach));
  details.set("backend", std::string(name_of(run.plan.backend)));
  std::vector<std::string> command = run.plan.command;
  for (std::string& word : command) word = log.book().open(run.policy.agent).chain.concealed(word);
  const bool holds_secret = command != run.plan.command;
  details.set("shown_command", sandbox::commands::without_passwords(command));
  if (options.detach && !holds_secret) Recipe::write(globals, options, details);
  return details;
}

// Where a breach kills, init has already ended the sandbox, whatever a reload has said since.
void note_over_limit(const Preparation& run, proxy::Oversight& oversight,
                     sandbox::Resource resource) {
  const policy::Limits& limits = run.policy.policy.limits;
  const bool is_memory = resource == sandbox::Resource::memory;
  const auto& cap = is_memory ? limits.memory : limits.pids;
  if (!cap) return;
  const proxy::Denial denial =
      oversight.spending.note_breach(is_memory ? "max_memory" : "max_pids", *cap);
  if (run.plan.bounds.kills) oversight.kill_switch.set(proxy::KillSwitch::Degree::killed, denial);
}

// One run, from when its log is open. Whatever it refers to must outlive it.
struct Session {
  Preparation& run;
  RunLog& log;
  Presence& presence;
  const RunOptions& options;
  Detachment* detachment = nullptr;
  const std::shared_ptr<proxy::Oversight> oversight = run.agent()->oversight;

  // It goes on holding back those meant for the command: agents end at the second Ctrl-C, and a
  // third must not cost the log its seal.
  std::optional<sandbox::Signals> signals;
};

sandbox::Observer observer_of(const Session& session) {
  const auto started = [&session] {
    if (session.detachment != nullptr) session.detachment->report_start(session.log.id());
  };
  const auto tell = [&session](const sandbox::Notice& notice) {
    say("{}", notice.message);
    session.log.book().record(
        session.run.policy.agent, "sandbox",
        {{"kind", std::string_view(notice.kind)}, {"detail", std::string_view(notice.message)}});
  };
  return {started, tell,
          std::bind_front(note_over_limit, std::cref(session.run), std::ref(*session.oversight))};
}

// When this returns, nothing of the sandbox is alive.
Result<int> run_behind_gateway(Session& session) {
  Preparation& run = session.run;
  EGRET_ASSIGN(const auto box, sandbox::prepare(run.plan, std::move(run.helper)));
  proxy::limits::raise_descriptor_limit();  // Only now, so that the command keeps the operator's.
  const auto inside = [&box](int domain, int type, int protocol) {
    return box->open_socket(domain, type, protocol);
  };
  EGRET_ASSIGN(const auto gateway,
               proxy::GatewayThread::start({run.agent(), session.log.book(), run.authority, inside,
                                            box->relay(), run.policy.sandbox.published_ports,
                                            run.policy.sandbox.host_ports}));
  RunKeeper keeper(run.agents, session.log, session.presence, *gateway, session.options);
  session.signals.emplace();
  EGRET_TRY(keeper.start(*box, run.plan));
  return box->run(observer_of(session));
}

Result<int> run_noting_writes(Session& session) {
  const auto writable = session.run.plan.writable_paths();
  EGRET_TRY(note_writable_paths(session.run.policy, writable));
  auto status = run_behind_gateway(session);
  if (const Status ended = note_run_ended(writable); !ended)
    say("warning: {}", ended.error().message);
  end_review(session.run.review, session.log);
  return status;
}

// A build writes nothing of the user's, and `egret allow` would not help it.
Result<int> run_as_build(Session& session) {
  auto status = run_behind_gateway(session);
  const bool has_own_rules =
      session.options.environment.use.stage == sandbox::EnvironmentUse::Stage::build;
  for (auto& denied : session.log.book().open(session.run.policy.agent).tally.denials) {
    const std::string rule = std::exchange(denied.suggested_rule, "");
    if (has_own_rules && !rule.empty())
      denied.detail = fmt::format("to allow it, list this under sandbox.build.allow: {}", rule);
  }
  return status;
}

// Returns an error that is yet to be told.
Result<int> conclude(Session& session, Result<int> outcome, Fd name) {
  const auto kill = session.oversight->kill_switch.objection(proxy::KillSwitch::Degree::killed);
  if (kill && !outcome && outcome.error().code != sandbox::ended_from_outside)
    complain(outcome.error().message);
  const auto let_go = [&](const Result<int>& last) {
    if (session.detachment != nullptr) {
      if (!last) complain(last.error().message);
      session.detachment->finish_output();
    }
    name.reset();
  };
  return end_run(session.log, session.presence, session.run.policy, kill, std::move(outcome),
                 let_go);
}

Result<Fd> claim_name(const RunOptions& options) {
  if (!options.name) return Fd();
  EGRET_ASSIGN(const Path state, open_state_folder());
  return control::claim_run_name(state, *options.name);
}

Result<int> run_policy(PolicyFile policy, const Globals& globals, const RunOptions& options,
                       Detachment* detachment) {
  EGRET_ASSIGN(Fd name, options.make_way ? Fd() : claim_name(options));
  EGRET_ASSIGN(Preparation run, prepare_run(std::move(policy), options, detachment));
  if (options.make_way) {
    EGRET_ASSIGN(name, claim_name(options));
  }
  EGRET_ASSIGN(const auto log, begin_log(run, options));
  if (detachment != nullptr)
    EGRET_TRY(detachment->keep_output(control::output_file(run.state_folder, log->id())));
  debug(fmt::format("run {} of {}", log->id(), printable(run.policy.agent)));

  // A terminal is the agent's, and a line of egret's would garble it.
  const bool has_console = ::isatty(STDERR_FILENO) == 0;
  if (!has_console && (run.policy.policy.may_ask() || !run.policy.commands.ask.empty()))
    say("when the bell rings, a request waits for you: run `egret approvals` in another terminal");
  Presence presence(run.state_folder, *log, run.agents, details_of(run, *log, globals, options),
                    has_console);
  Session session{run, *log, presence, options, detachment};
  const bool is_build = options.environment.use.is_being_made();
  return conclude(session, is_build ? run_as_build(session) : run_noting_writes(session),
                  std::move(name));
}

Result<int> run_here(const Globals& globals, RunOptions options, Detachment* detachment) {
  EGRET_ASSIGN(PolicyFile policy, load_trusted_policy(globals));
  for (const auto& warning : policy.warnings) say("warning: {}", warning);
  if (!options.shell && options.command.empty() && policy.command.empty()) {
    say("name a command to run, or set `command` in the policy");
    return exit_invalid;
  }
  EGRET_ASSIGN(const Fd environment_in_use, furnish_run(policy, options));
  EGRET_TRY(add_run_options(policy, options));
  if (options.plan) return print_plan(policy, options);
  return run_policy(std::move(policy), globals, options, detachment);
}

}  // namespace

Status check_run_usage(const RunOptions& options) {
  for (const std::string& text : options.allow) {
    const auto rule = policy::Policy().allow_typed(text);
    if (!rule) return error("--allow: {}", rule.error().message);
  }
  if (const Status named = control::check_run_name(options.name.value_or("unnamed")); !named)
    return error("--name: {}", named.error().message);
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

Result<int> run_under(PolicyFile policy, const RunOptions& options) {
  return run_policy(std::move(policy), {}, options, nullptr);
}

Result<int> run_sandboxed(const Globals& globals, const RunOptions& options) {
  if (const Status usage = check_run_usage(options); !usage) {
    say("{}", usage.error().message);
    return exit_invalid;
  }
  if (!options.detach || options.plan) return run_here(globals, options, nullptr);
  return Detachment::run(
      [&](Detachment& detachment) { return run_here(globals, options, &detachment); });
}

}  // namespace egret::cli
