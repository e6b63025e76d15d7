#include "cli/fleet/orders.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "cli/command.h"
#include "cli/console.h"

namespace egret::cli {
namespace {

using control::Message;

std::string deed_ordered_by(const Message& order) {
  const std::string_view command = order.text("command");
  if (command == "revoke") return fmt::format("revoked {} of", order.text("credential"));
  return command == "kill" ? "killed" : command == "stop" ? "stopped" : "resumed";
}

Result<FleetOutcome> give_standing(fleet::Headquarters& fleet, const std::vector<Message>& orders,
                                   const std::string& deed, const std::string& remark) {
  EGRET_ASSIGN(auto reach, fleet.order_all(orders));
  FleetOutcome outcome{std::move(reach.obeying)};
  outcome.messages.push_back(
      fmt::format("{} on {}{}", deed, counted(outcome.runs.size(), "gateway"), remark));
  if (reach.silent > 0) {
    outcome.messages.push_back(fmt::format(
        "warning: it waits for {}, which can use no credentials meanwhile; see `egret ps`",
        counted(reach.silent, "silent gateway")));
  }
  for (const std::string& run : reach.unheard)
    outcome.errors.push_back(fleet::no_answer_from(run).message);
  return outcome;
}

Result<FleetOutcome> order_agents(fleet::Headquarters& fleet, const std::set<std::string>& agents,
                                  const Message& order) {
  if (agents.empty()) return FleetOutcome{.messages = {"no run is live"}};
  std::vector<Message> orders;
  for (const std::string& agent : agents) orders.emplace_back(order).set("agent", agent);
  const std::string undoing =
      agents.size() == 1 ? printable(shell_quote(*agents.begin())) : "AGENT";
  return give_standing(
      fleet, orders,
      printable(fmt::format("{} {}", deed_ordered_by(order), fmt::join(agents, ", "))),
      order.text("command") == "resume"
          ? ""
          : fmt::format(", and on any that joins, until `egret restart {}` with this policy",
                        undoing));
}

FleetOutcome order_runs(fleet::Headquarters& fleet, const std::vector<std::string>& runs,
                        const Message& order) {
  FleetOutcome outcome;
  for (const std::string& run : runs) {
    if (const auto answer = fleet.order_run(run, order); !answer) {
      outcome.errors.push_back(printable(answer.error().message));
      continue;
    }
    outcome.runs.push_back(run);
    outcome.messages.push_back(printable(fmt::format("{} run {}", deed_ordered_by(order), run)));
  }
  return outcome;
}

}  // namespace

int FleetOutcome::tell() const {
  std::ranges::for_each(messages, say_line);
  std::ranges::for_each(errors, complain);
  return errors.empty() ? exit_success : exit_negative;
}

// An agent with no live gateway can be halted too, so that its next job does not start. No run can
// draw an agent's order to itself by taking that name.
Result<FleetOutcome> order_in_fleet(const FleetAccess& access,
                                    const std::optional<std::string>& name, const Message& order) {
  fleet::Headquarters& fleet = *access.headquarters;
  EGRET_ASSIGN(const auto gateways, fleet.gateways(name.has_value()));
  std::set<std::string> agents;
  std::vector<std::string> runs;
  for (const auto& gateway : gateways) {
    const control::LiveRun& run = gateway.run;
    agents.insert(run.agents.begin(), run.agents.end());
    const bool is_named =
        name && !name->empty() && (run.id == *name || run.details.text("name") == *name);
    if (is_named && !run.has_ended()) runs.push_back(run.id);
  }
  if (!name) return order_agents(fleet, agents, order);
  EGRET_ASSIGN(const auto standing, fleet.standing_orders());
  if (*name == access.agent || agents.contains(*name) || standing.concerns(*name))
    return order_agents(fleet, {*name}, order);
  if (!runs.empty() && order.text("command") == "revoke")
    return Error{"across a fleet, --run takes an agent's name", EINVAL};
  if (!runs.empty()) return order_runs(fleet, runs, order);
  return Error{
      fmt::format(
          R"(no live run of the fleet has the id, name or agent "{}"; `egret ps` lists them)",
          printable(*name)),
      ENOENT};
}

Result<FleetOutcome> revoke_in_fleet(fleet::Headquarters& fleet, const std::string& token) {
  Message order = control::order_from(control::Actor::user("fleet"), "revoke");
  order.set("token", token);
  return give_standing(fleet, {order}, "revoked the token, and all that derive from it,", "");
}

}  // namespace egret::cli
