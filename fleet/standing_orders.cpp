#include "fleet/standing_orders.h"

namespace egret::fleet {

bool StandingOrders::concerns(const std::string& agent) const {
  const auto revoked = credentials.lower_bound({agent, ""});
  return halts.contains(agent) || (revoked != credentials.end() && revoked->first == agent);
}

void StandingOrders::take(const control::Message& order) {
  const std::string_view command = order.text("command");
  const std::string agent(order.text("agent"));
  if (command == "kill") halts[agent] = order;
  if (command == "stop") halts.try_emplace(agent, order);
  if (command == "resume") {
    halts.erase(agent);
    std::erase_if(credentials, [&agent](const auto& revoked) { return revoked.first == agent; });
  }
  if (command != "revoke") return;
  if (order.find("token") != nullptr) tokens.emplace(order.text("token"));
  if (order.find("credential") != nullptr) credentials.emplace(agent, order.text("credential"));
}

}  // namespace egret::fleet
