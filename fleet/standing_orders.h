#pragma once

#include <map>
#include <set>
#include <string>

#include "control/channel.h"

namespace egret::fleet {

// What the orders that were given to the whole fleet add up to. An order's `command` is one of:
//
//   kill, stop  `agent` is refused
//   revoke      `agent` has lost its `credential`, or the `token` with this fingerprint is revoked
//   resume      `agent` is served again, and has its credentials back
struct StandingOrders {
  std::map<std::string, control::Message, std::less<>> halts;  // By agent.
  std::set<std::pair<std::string, std::string>> credentials;
  std::set<std::string> tokens;

  bool concerns(const std::string& agent) const;
  void take(const control::Message& order);
};

}  // namespace egret::fleet
