#pragma once

#include <memory>

#include "proxy/oversight/approvals.h"
#include "proxy/oversight/spending.h"

namespace egret::proxy {

// The operator's hold on one agent. It lasts through every reload, and all threads share it.
struct Oversight {
  Oversight(const std::string& agent, const Path& state, bool is_served,
            std::shared_ptr<Newsdesk> newsdesk);

  // The operator's orders: `degree` is `stopped` or `killed`. For an agent of `serve`, a halt is
  // also a file, so that no crash or restart lifts it. It is in force even if that fails.
  Status halt(KillSwitch::Degree degree);
  Status resume();

  const Path state_folder;
  const Path halt_file;  // Empty for a run's agent.
  const std::shared_ptr<Newsdesk> news;
  KillSwitch kill_switch;
  Spending spending;
  Approvals approvals;
  std::atomic<bool> has_policy_file = false;  // To which an answer could add a rule,
  std::atomic<bool> must_be_signed = false;   // unless that would break a signature that it needs.
};

}  // namespace egret::proxy
