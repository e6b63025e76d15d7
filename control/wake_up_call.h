#pragma once

#include <chrono>
#include <ctime>
#include <optional>

namespace egret::control {

// Has the kernel continue this process at a given time, if it is suspended then.
class WakeUpCall {
 public:
  using Time = std::chrono::steady_clock::time_point;

  WakeUpCall() = default;
  WakeUpCall(const WakeUpCall&) = delete;
  WakeUpCall& operator=(const WakeUpCall&) = delete;
  ~WakeUpCall();

  // In place of any earlier one. Time::max() means never.
  void set(Time time);

 private:
  std::optional<timer_t> timer_;
  Time time_ = Time::max();
};

}  // namespace egret::control
