#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <optional>

#include "proxy/pipeline/denial.h"

namespace egret::proxy {

// Refuses all of an agent's requests, from the moment that it is thrown. Safe on any thread.
class KillSwitch {
 public:
  // Each overrides those before it.
  enum class Degree {
    off,
    stopped,  // Requests that have been sent may finish.
    expired,  // These two cut them off, once their loops are told to look.
    killed,
  };

  // Returns whether that is now its degree, and was not before.
  bool set(Degree degree, Denial denial) {
    const std::scoped_lock lock(mutex_);
    denials_.emplace(degree, std::move(denial));
    return degree_.exchange(denials_.rbegin()->first) < degree;
  }

  // Takes back that one, and leaves any other.
  void reset(Degree degree) {
    const std::scoped_lock lock(mutex_);
    denials_.erase(degree);
    degree_ = denials_.empty() ? Degree::off : denials_.rbegin()->first;
  }

  Degree degree() const { return degree_.load(std::memory_order_acquire); }

  // Nothing, unless it is set to `least` or above.
  std::optional<Denial> objection(Degree least = Degree::stopped) const {
    if (degree() < least) return std::nullopt;
    const std::scoped_lock lock(mutex_);
    return denials_.empty() ? std::nullopt : std::optional(denials_.rbegin()->second);
  }

 private:
  std::atomic<Degree> degree_ = Degree::off;
  mutable std::mutex mutex_;
  std::map<Degree, Denial> denials_;
};

}  // namespace egret::proxy
