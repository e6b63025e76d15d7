#pragma once

#include <map>
#include <memory>
#include <set>

#include "control/alerts/desktop.h"
#include "control/alerts/phone.h"

namespace egret::control {

// Takes a gateway's news to wherever the operator wants it. No call waits for a server. For one
// thread at a time.
class Notifier {
 public:
  // These are called on any thread.
  struct Ways {
    Phone::Answer answer;
    std::function<void(const proxy::News&)> show;  // On the console. It is given no traffic.
    Complain complain;
    vault::AgentReach reach;
  };

  Notifier(std::string run, Ways ways);
  ~Notifier();  // Waits a moment for what is yet to be sent.

  void tell(const proxy::News& news, const std::shared_ptr<const Outlets>& outlets);

  // Call it every second or so. It sends the counts of alerts that were left out.
  void catch_up();

 private:
  struct Office;

  // The agent decides how many denials and findings there are, so only so many are sent.
  struct Pace {
    net::Time start = net::Clock::now();
    std::set<std::string> sent;
    std::size_t left_out = 0;
    std::shared_ptr<const Outlets> outlets;
  };

  void announce(const proxy::News& news, const std::shared_ptr<const Outlets>& outlets);
  bool is_within_pace(const proxy::News& news, const std::shared_ptr<const Outlets>& outlets);
  void end_paces(net::Time begun_before);
  void alert(const proxy::News& news, const std::shared_ptr<const Outlets>& outlets);
  std::string webhook_json(const proxy::News& news) const;
  Office& office();

  const std::string run_;
  const Ways ways_;
  std::map<std::pair<std::string, proxy::News::Kind>, Pace> paces_;
  Desktop desktop_;
  std::unique_ptr<Office> office_;  // Made when there is first something to send.
};

}  // namespace egret::control
