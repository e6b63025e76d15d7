#pragma once

#include <memory>

#include "proxy/oversight/approvals.h"
#include "proxy/oversight/spending.h"

namespace egret::proxy {

// The operator's hold on one agent. It lasts through every reload, and all threads share it.
struct Oversight {
  Oversight(const std::string& agent, const Path& state_folder, bool is_served,
            std::shared_ptr<Newsdesk> newsdesk)
      : news(std::move(newsdesk)),
        spending(agent, state_folder, is_served, *news, kill_switch),
        approvals(agent, *news) {}

  const std::shared_ptr<Newsdesk> news;
  KillSwitch kill_switch;
  Spending spending;
  Approvals approvals;
  std::atomic<bool> has_policy_file = false;  // To which an answer could add a rule.
};

}  // namespace egret::proxy
