// The routes for runs and approvals.

#include <algorithm>

#include "base/text.h"
#include "cli/dashboard/api.h"
#include "cli/dashboard/starting.h"
#include "cli/fleet/orders.h"

namespace egret::cli {
namespace {

WebReply reply_by_code(const Error& failure) {
  switch (failure.code) {
    case EINVAL: return WebReply::failure(400, failure.message);
    case EPERM: return WebReply::failure(403, failure.message);
    case ENOENT: return WebReply::failure(404, failure.message);
    case EALREADY:
    case EEXIST: return WebReply::failure(409, failure.message);
    case ENOEXEC: return WebReply::failure(422, failure.message);
    default: return WebReply::failure(500, failure.message);
  }
}

Result<Start> read_start(const control::Message& body) {
  const auto is_argument = [](std::string_view text) {
    return text.find('\0') == std::string_view::npos;
  };
  Start start{.policy = body.text("policy"), .command = control::list_in(body, "command")};
  if (!start.policy.is_absolute() || !is_argument(start.policy.native()))
    return error("`policy` must be the absolute path of a policy file");
  if (body.find("command") != nullptr &&
      (start.command.empty() || !std::ranges::all_of(start.command, is_argument)))
    return error(R"(`command` must be a list of words, like ["claude", "-p", "fix the tests"])");
  if (body.find("name") != nullptr) {
    start.name = body.text("name");
    EGRET_TRY(control::check_run_name(start.name));
  }
  return start;
}

WebReply kill_across_fleet(const ApiCall& call) {
  control::Message order = control::order_from(control::Actor::user("dashboard"), "kill");
  order.set("agent", call.parameter("agent").value_or(""));
  auto outcome = order_in_fleet(*call.fleet, call.subject, order);
  if (!outcome) return reply_by_code(outcome.error());
  if (!outcome->errors.empty()) return WebReply::failure(500, outcome->errors.front());
  control::Message answer;
  answer.set("killed", std::move(outcome->runs));
  return {200, answer.json()};
}

}  // namespace

WebReply get_agents(const ApiCall& call) {
  EGRET_ASSIGN(const bool all, call.is_on("all"));
  EGRET_ASSIGN(const auto rows,
               or_status(500, status_rows_of(call.fleet.get(), call.state_folder, all)));
  return {200, listing("agents", rows).json()};
}

WebReply post_agent(const ApiCall& call) {
  EGRET_ASSIGN(const auto body, call.body_with({"policy", "command", "name"}));
  EGRET_ASSIGN(const Start start, or_status(400, read_start(body)));
  const auto run = start_detached_run(call.state_folder, start);
  if (!run) return reply_by_code(run.error());
  control::Message started;
  started.set("run", *run);
  return {201, started.json()};
}

WebReply delete_agent(const ApiCall& call) {
  if (call.fleet) return kill_across_fleet(call);
  auto targets = control::live_targets_named(call.state_folder, call.subject);
  if (!targets) return reply_by_code(targets.error());
  if (const auto agent = call.parameter("agent")) {
    std::erase_if(*targets, [&agent](const control::Target& target) {
      return std::ranges::count(target.run.agents, *agent) == 0;
    });
    if (targets->empty()) return WebReply::failure(404, "that run has no such agent");
    for (control::Target& target : *targets) target.agent = target.is_served() ? *agent : "";
  }
  Status outcome;
  std::vector<std::string> runs;
  for (const control::Target& target : *targets) {
    if (Status killed = control::kill(call.state_folder, target, control::Actor::user("dashboard"));
        !killed)
      outcome = killed;
    runs.push_back(target.run.id);
  }
  EGRET_TRY(or_status(500, outcome));
  for (const control::Target& target : *targets) {
    if (!target.is_served())
      EGRET_TRY(or_status(500, control::await_end(call.state_folder, target.run, {})));
  }
  control::Message answer;
  answer.set("killed", std::move(runs));
  return {200, answer.json()};
}

WebReply get_approvals(const ApiCall& call) {
  EGRET_ASSIGN(const auto held,
               or_status(500, held_requests_of(call.fleet.get(), call.state_folder)));
  return {200, listing("approvals", held).json()};
}

WebReply post_approval(const ApiCall& call) {
  EGRET_ASSIGN(const auto body, call.body_with({"decision", "for"}));
  const bool approves = body.text("decision") == "approve";
  if (!approves && body.text("decision") != "deny")
    return WebReply::failure(400, R"(`decision` must be "approve" or "deny")");
  const std::string reach(body.find("for") != nullptr ? body.text("for") : "once");
  if (reach != "once" && (!approves || (reach != "run" && reach != "always")))
    return WebReply::failure(400, R"(`for` must be "once" or, for an approval, "run" or "always")");

  const auto answered =
      answer_request_of(call.fleet.get(), call.state_folder, call.subject,
                        approves ? reach : "deny", control::Actor::user("dashboard"));
  if (!answered) return reply_by_code(answered.error());
  control::Message answer;
  answer.set("id", call.subject);
  answer.set("decision", std::string(body.text("decision")));
  answer.set("for", reach);
  answer.set("rule", answered->rule.empty() ? control::Message::Value(control::Message::Json())
                                            : answered->rule);
  answer.set("warnings", answered->warnings);
  return {200, answer.json()};
}

}  // namespace egret::cli
