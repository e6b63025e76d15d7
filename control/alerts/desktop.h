// Telling an operator who is at this machine that a request waits, while the agent has the screen.
#pragma once

#include <atomic>
#include <stop_token>
#include <string_view>
#include <thread>

#include "vault/command.h"

namespace egret::control {

// On the controlling terminal, if there is one.
void ring_bell();

class Desktop {
 public:
  explicit Desktop(vault::AgentReach reach) : reach_(std::move(reach)) {}
  ~Desktop();

  // By `notify-send`, if there is a desktop, and the last notification is out. It does not wait.
  void notify(std::string_view title, std::string_view text);

 private:
  vault::AgentReach reach_;
  std::stop_source ending_;
  std::atomic<bool> is_busy_ = false;
  std::thread thread_;
};

// For a reader that takes some HTML, as notification daemons and chat services do.
std::string without_markup(std::string_view text);

}  // namespace egret::control
