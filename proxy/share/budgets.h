#pragma once

#include <map>
#include <mutex>
#include <string>

#include "proxy/limits.h"
#include "proxy/share/budget.h"

namespace egret::proxy {

// The budgets of a process's agents, which its threads share. Safe on any thread.
class Budgets {
 public:
  struct OfAgent {
    explicit OfAgent(std::size_t limit) : memory(limit), handshakes(limit / 4) {}

    Budget memory;
    // A handshake is claimed at its worst, so a burst of them must not crowd requests out.
    Budget handshakes;
  };

  explicit Budgets(std::size_t for_each_agent) : for_each_agent_(for_each_agent) {}

  // Lasts as long as this object, even if the agent is removed.
  OfAgent& of(const std::string& agent) {
    const std::scoped_lock lock(mutex_);
    return agents_.try_emplace(agent, for_each_agent_).first->second;
  }

  // For the clients that have not yet said whose they are.
  Budget& of_strangers() { return strangers_; }

 private:
  const std::size_t for_each_agent_;
  Budget strangers_{limits::strangers_memory};
  std::mutex mutex_;
  std::map<std::string, OfAgent> agents_;
};

}  // namespace egret::proxy
