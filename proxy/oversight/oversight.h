#pragma once

#include <memory>

#include "proxy/oversight/approvals.h"
#include "proxy/oversight/spending.h"

namespace egret::proxy {

// For the orders `kill` and `stop`.
inline KillSwitch::Degree degree_ordered_by(std::string_view command) {
  return command == "kill" ? KillSwitch::Degree::killed : KillSwitch::Degree::stopped;
}

// The operator's hold on one agent. It lasts through every reload, and all threads share it.
struct Oversight {
  Oversight(const std::string& agent, const Path& state, bool is_served,
            std::shared_ptr<Newsdesk> newsdesk, std::shared_ptr<FleetLink> fleet_link = {});

  // The operator's orders: `degree` is `stopped` or `killed`. For an agent of `serve`, a halt is
  // also a file, so that no crash or restart lifts it. It is in force even if that fails.
  Status halt(KillSwitch::Degree degree);
  Status resume();

  // The same by a fleet's standing order, which needs no file. No local order may lift it.
  void halt_for_fleet(KillSwitch::Degree degree);
  void release_for_fleet();

  const Path state_folder;
  const Path halt_file;  // Empty for a run's agent.
  const std::shared_ptr<Newsdesk> news;
  const std::shared_ptr<FleetLink> fleet;  // Null for a lone gateway.
  std::atomic<bool> is_halted_by_fleet = false;
  KillSwitch kill_switch;
  Spending spending;
  Approvals approvals;
  std::atomic<bool> has_policy_file = false;  // To which an answer could add a rule,
  std::atomic<bool> must_be_signed = false;   // unless that would break a signature that it needs.
};

}  // namespace egret::proxy
