#include "policy/trial/replay.h"

#include <memory>

#include "base/text.h"
#include "cli/audit_filter.h"
#include "cli/audit_source.h"
#include "cli/console.h"
#include "cli/drafting/commands.h"
#include "cli/drafting/logged_calls.h"
#include "cli/drafting/rulings.h"
#include "cli/text_table.h"

namespace egret::cli {
namespace {

using policy::Fate;
using ReplayGroup = policy::Replay::Group;

constexpr int exit_cannot_tell = 3;

struct ReplayOptions {
  FilterOptions filters;
  bool json = false;
};

// Nothing for a denial that was not the rules' doing. Its cause would still be there, and the log
// does not say what the rules made of it.
std::optional<policy::Past> past_of(const audit::Event& event, const policy::LoggedCall& call,
                                    const policy::Policy& rules) {
  const std::string_view reason = event.text("reason");
  const bool was_allowed = event.text("decision") == "allow";
  if (reason == "message_refused") return policy::Past{Fate::deny};
  if (reason == "approval" || (was_allowed && !event.text("approval").empty()))
    return policy::Past{.fate = Fate::ask, .has_findings = !event.texts("findings").empty()};
  if (was_allowed) return policy::Past{audit::is_observed(event) ? Fate::observed : Fate::allow};
  if (reason == "body_unreadable" && contains(event.text("detail"), "a rule must read it"))
    return policy::Past{.fate = Fate::deny, .was_unreadable = true};
  // What a name resolves to is not known here.
  const Host& host = call.destination.host;
  const bool is_addressed =
      host.address() || host.is_loopback() || rules.upstream.mapped(call.destination);
  if (reason == "no_rule" || reason == "deny_rule" || reason == "approval_server" ||
      reason == "port_closed" || (reason == "private_address" && is_addressed)) {
    return policy::Past{Fate::deny};
  }
  return std::nullopt;
}

std::string call_of_group(const ReplayGroup& group) {
  const policy::LoggedCall& call = group.example;
  if (group.is_rest) return "(others)";
  if (call.local_server) return "stdio/" + *call.local_server;
  if (!call.has_host) return "(a host that the log conceals)";
  if (call.carriage != policy::Carriage::http) {
    return fmt::format("{}:{}:{}", name_of(call.carriage), call.destination.host.in_url(),
                       call.destination.port);
  }
  return fmt::format("{} {}{}", call.method, call.destination.url(),
                     group.pattern.empty() ? call.path : group.pattern);
}

std::string grounds_of_group(const ReplayGroup& group) {
  const policy::Decision& decision = group.ruling.decision;
  if (group.is_rest) return "";
  if (group.now == Fate::unknown) return group.ruling.detail;
  if (decision.rule != nullptr) return rule_behind(decision);
  return fmt::format("{}{}", decision.reason, decision.is_by_base ? " in the base policy" : "");
}

void print_replay_table(const std::vector<const ReplayGroup*>& groups) {
  TextTable table({{"COUNT"}, {"WAS"}, {"NOW"}, {.heading = "WHAT", .least = 36}, {"WHY"}},
                  output_width());
  table.mark_numeric(0);
  for (const ReplayGroup* group : groups) {
    const auto acts =
        group->is_rest ? std::vector<std::string>() : texts_of_acts(group->example.acts);
    const std::string what = fmt::format("{} {}", call_of_group(*group), fmt::join(acts, " "));
    table.add({std::to_string(group->count), std::string(name_of(group->was)),
               std::string(group->now == Fate::unknown ? "cannot tell" : name_of(group->now)),
               safe_to_show(trim(what)), safe_to_show(grounds_of_group(*group))});
  }
  table.flush();
}

void print_replay_json(const ReplayGroup& group) {
  const policy::LoggedCall& call = group.example;
  std::string line;
  JsonWriter json(line);
  json.number("count", group.count).text("was", name_of(group.was)).text("now", name_of(group.now));
  add_text_or_null(json, "request", call_of_group(group));
  if (!group.is_rest) {
    add_text_or_null(json, "server", call.local_server.value_or(""));
    add_text_or_null(json, "method", call.method);
    add_text_or_null(json, "host", call.destination.host.text());
    add_text_or_null(json, "path", call.path);
    json.texts("acts", texts_of_acts(call.acts));
    add_grounds(
        json, group.now == Fate::unknown ? policy::Decision{.reason = ""} : group.ruling.decision);
    add_text_or_null(json, "detail", group.ruling.detail);
  }
  json.close();
  print_line(line);
}

Result<int> replay_log(const Globals& globals, const ReplayOptions& options) {
  EGRET_ASSIGN(audit::Filter filter, options.filters.filter());
  EGRET_ASSIGN(const LogSource log, LogSource::open(options.filters, globals, filter));
  const Path& home = log.home();
  EGRET_ASSIGN(const PolicyFile file, policy_to_examine(globals));
  // Other agents have policies of their own.
  const bool is_own = filter.agents.empty() && filter.runs.empty();
  if (is_own) filter.agents = {file.agent};

  policy::Replay replay(file.policy);
  std::size_t passed_over = 0;
  const auto take = [&](const audit::Event& event) {
    if (event.text("event") == "command" || event.text("reason") == "command") return;
    const auto call = call_in(event);
    const auto past = call ? past_of(event, *call, file.policy) : std::nullopt;
    if (past) replay.add(*call, *past);
    if (!past) passed_over += static_cast<std::size_t>(audit::denials_in(event));
  };
  EGRET_ASSIGN(const std::size_t unreadable, read_each_event(home, filter, take));
  warn_of_unreadable_lines(unreadable);
  if (replay.replayed() + passed_over == 0) {
    say("the log has no request {}",
        is_own ? fmt::format("of {} that matches; --agent names another agent", file.agent)
               : "that matches");
    return exit_cannot_tell;
  }

  const auto groups = replay.groups();
  if (!options.json) print_replay_table(groups);
  for (const ReplayGroup* group : groups) {
    if (options.json) print_replay_json(*group);
  }
  EGRET_TRY(finish_output());
  say("{} of {} would be decided differently{}", replay.changed(),
      counted(replay.replayed(), "request"),
      replay.unknown() > 0 ? fmt::format("; cannot tell for {}", replay.unknown()) : "");
  if (passed_over > 0) {
    say("not replayed: {} that no rule made, or that the log only counts",
        counted(passed_over, "denial"));
  }
  if (replay.changed() > 0) return exit_negative;
  return replay.unknown() > 0 ? exit_cannot_tell : exit_success;
}

}  // namespace

Command policy_replay_command() {
  const auto options = std::make_shared<ReplayOptions>();
  auto parameters = options->filters.parameters();
  parameters.push_back({"--json", &options->json, "Print one JSON object for each group"});
  return {.name = "replay",
          .summary = "List the logged requests that the policy would decide differently",
          .parameters = std::move(parameters),
          .run = [options](const Globals& globals) { return replay_log(globals, *options); }};
}

}  // namespace egret::cli
