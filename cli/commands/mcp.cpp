#include <fcntl.h>

#include <algorithm>
#include <csignal>

#include "base/environment.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/mcp/server_name.h"
#include "cli/mcp/stdio_relay.h"
#include "cli/run/summary.h"
#include "policy/deep/deep_rule.h"

namespace egret::cli {
namespace {

struct McpOptions {
  std::optional<std::string> name;
  std::vector<std::string> allow;
  std::vector<std::string> command;
};

// Leaves `stand_in` in its place, so that nothing else in egret can prompt or print there.
Result<Fd> take_for_protocol(int number, int stand_in) {
  Fd own(::fcntl(number, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
  if (!own || ::dup2(stand_in, number) < 0) return system_error("cannot use stdin and stdout");
  return own;
}

std::vector<std::string> sections_not_applied(const PolicyFile& file) {
  const policy::Policy& policy = file.policy;
  std::vector<std::string> names;
  const auto add = [&names](bool is_set, std::string_view name) {
    if (is_set) names.emplace_back(name);
  };
  const auto names_host = [](const policy::DeepRuleSet& rules) {
    return std::ranges::any_of(rules.rules(), [](const auto& rule) { return !rule->local_server; });
  };
  add(!policy.allow.rules().empty() || !policy.ask.rules().empty() ||
          !policy.deny.rules().empty() || !policy.presets.empty() ||
          names_host(policy.deep_allow) || names_host(policy.deep_ask) ||
          names_host(policy.deep_deny),
      "the rules about hosts");
  add(!file.credentials.empty(), "credentials");
  add(file.path && file.sandbox_outline != config::Node().outline(), "sandbox");
  add(file.commands.need_gate(), "commands");
  add(!policy.dlp.canaries.empty(), "the planting of dlp.canaries");
  for (const policy::Measure measure : {policy::Measure::tokens, policy::Measure::cost})
    add(policy.limits.has_cap(measure), name_of(measure));
  add(policy.limits.memory.has_value(), "max_memory");
  add(policy.limits.pids.has_value(), "max_pids");
  return names;
}

// Adds what the command line says, and takes out what only a sandbox could use.
Status fit_to_local_server(PolicyFile& file, const McpOptions& options, const std::string& name) {
  for (const std::string& text : options.allow) EGRET_TRY(file.policy.allow_typed(text));
  EGRET_TRY(file.policy.upstream.proxies.adopt(variable));
  if (const auto names = sections_not_applied(file); !names.empty()) {
    file.warnings.push_back(
        fmt::format("`egret mcp` does not sandbox the server, so these do not apply to it: {}",
                    fmt::join(names, ", ")));
  }
  const policy::Act opening{policy::Act::Kind::session, "initialize"};
  const policy::Decision decision =
      policy::judge_local_again(file.policy, name, {&opening, 1}).decision;
  if (decision.denied() && decision.reason == "no_rule" && !decision.is_by_base) {
    file.warnings.push_back(fmt::format(
        "no rule allows a session with this server; add `mcp: stdio/{}` under `allow`", name));
  }
  file.credentials.clear();
  for (const policy::Measure measure : {policy::Measure::tokens, policy::Measure::cost})
    file.policy.limits.caps.at(static_cast<std::size_t>(measure)).clear();
  file.policy.limits.memory.reset();
  file.policy.limits.pids.reset();
  return {};
}

Result<PolicyFile> load_policy_unasked(const Globals& globals) {
  EGRET_ASSIGN(const auto path, find_policy(globals));
  return path ? load_trusted_policy_at(*path, !globals.policy_file, false)
              : load_trusted_policy(globals);
}

// Returns the run's details for the registry.
Result<control::Message> begin_mcp_log(RunLog& log, const LiveAgents::Entry& entry,
                                       const McpOptions& options, std::string_view name) {
  log.note_credentials(*entry.agent, nullptr);
  log.keep_policy(entry.file);
  std::vector<std::string> command;
  for (const std::string& word : without_arguments(options.command))
    command.push_back(proxy::LeakFinder::Search(entry.agent->leaks).concealed(word));
  const std::string path = entry.file.path.value_or("").string();
  const LoggedLayers layers(entry.file);
  EGRET_TRY(log.note_start({{"command", command},
                            {"server", name},
                            {"policy", std::string_view(path)},
                            {"policy_digest", std::string_view(entry.file.digest)},
                            {"base_digests", layers.base_digests},
                            {"policy_files", layers.files},
                            {"allow", options.allow}}));
  control::Message details;
  details.set("shown_command", std::move(command));
  return details;
}

Result<int> end_mcp_run(const LiveAgents::Entry& entry, RunLog& log, Presence& presence,
                        Result<int> outcome) {
  const auto kill =
      entry.agent->oversight->kill_switch.objection(proxy::KillSwitch::Degree::killed);
  return end_run(log, presence, entry.file, kill, std::move(outcome));
}

Result<int> guard_local_server(const Globals& globals, const McpOptions& options) {
  const std::string name = options.name.value_or(server_name_of(options.command));
  if (options.command.empty() || !is_server_name(name)) {
    say("{}", options.command.empty()
                  ? "name the server's command: egret mcp -- COMMAND"
                  : "give the server a --name of up to 64 letters, digits, `-`, `_` and `.`");
    return exit_invalid;
  }
  EGRET_ASSIGN(const Fd nothing, open_file("/dev/null", O_RDONLY));
  EGRET_ASSIGN(Fd from_client, take_for_protocol(STDIN_FILENO, nothing.get()));
  EGRET_ASSIGN(Fd to_client, take_for_protocol(STDOUT_FILENO, STDERR_FILENO));
  std::ignore = std::signal(SIGPIPE, SIG_IGN);

  EGRET_ASSIGN(const Path state, open_state_folder());
  EGRET_ASSIGN(PolicyFile file, load_policy_unasked(globals));
  const auto complete = [&](PolicyFile& one) { return fit_to_local_server(one, options, name); };
  EGRET_TRY(complete(file));
  for (const std::string& warning : file.warnings) say("warning: {}", warning);
  const std::vector<Path> paths(file.path ? 1 : 0, file.snapshot.named_as);
  LiveAgents agents(state, false);
  const std::string run = RunLog::new_id();
  EGRET_TRY(agents.join_fleet(file, run));
  EGRET_TRY(agents.add(std::move(file)));
  const LiveAgents::Entry& entry = agents.entries().front();

  const sandbox::Signals signals;
  EGRET_ASSIGN(const auto log, RunLog::open(state, entry.file.agent, entry.file.audit, run));
  EGRET_ASSIGN(control::Message details, begin_mcp_log(*log, entry, options, name));
  Presence presence(state, *log, agents, std::move(details), true);
  const auto apply = [&presence] {
    if (const Status listed = presence.update(); !listed) debug(listed.error().message);
  };
  agents.go_live(*log, {[&paths] { return PolicyListing{paths}; }, complete, apply});
  if (const Status entered = presence.enter(); !entered) {
    say("warning: `egret approve`, `egret kill` and `egret reload` will not reach this run: {}",
        entered.error().message);
  }
  const auto server = ServerProcess::start(options.command);
  if (!server) return end_mcp_run(entry, *log, presence, server.error());
  StdioRelay(
      {name, std::move(from_client), std::move(to_client), **server, agents, presence, signals})
      .run();
  return end_mcp_run(entry, *log, presence, (*server)->finish());
}

}  // namespace

Command mcp_command() {
  const auto options = std::make_shared<McpOptions>();
  return {
      .name = "mcp",
      .summary = "Put the policy's MCP rules before a local stdio server",
      .parameters = {{"--name", &options->name,
                      "The NAME in `mcp: stdio/NAME` rules; by default, from the command", "NAME"},
                     {"--allow", &options->allow, "Add a rule for this run", "RULE"}},
      .run = [options](const Globals& globals) { return guard_local_server(globals, *options); },
      .failure_status = exit_not_started,
      .rest = &options->command};
}

}  // namespace egret::cli
