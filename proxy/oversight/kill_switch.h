#pragma once

#include <atomic>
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

  // Returns whether that changed anything.
  bool set(Degree degree, Denial denial) {
    const std::scoped_lock lock(mutex_);
    if (degree <= degree_) return false;
    denial_ = std::move(denial);
    degree_ = degree;
    return true;
  }

  // Turns it off, unless it is set above `most`.
  void reset(Degree most) {
    const std::scoped_lock lock(mutex_);
    if (degree_ <= most) degree_ = Degree::off;
  }

  Degree degree() const { return degree_.load(std::memory_order_acquire); }

  // Nothing, unless it is set to `least` or above.
  std::optional<Denial> objection(Degree least = Degree::stopped) const {
    if (degree() < least) return std::nullopt;
    const std::scoped_lock lock(mutex_);
    return denial_;
  }

 private:
  std::atomic<Degree> degree_ = Degree::off;
  mutable std::mutex mutex_;
  Denial denial_;
};

}  // namespace egret::proxy
