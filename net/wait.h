// The one way in which a task is suspended: until a signal, a deadline, or the first of the two.
//
// A woken task is resumed by the loop, never from inside the call that woke it. So no task is
// resumed or cancelled while it is running.
#pragma once

#include <chrono>
#include <coroutine>
#include <map>
#include <optional>

#include "net/link.h"
#include "net/task.h"

namespace egret::net {

using Clock = std::chrono::steady_clock;
using Duration = Clock::duration;
using Time = Clock::time_point;

class Signal;

// Awaiting it gives false if the deadline came first.
class [[nodiscard]] Wait : private Link {
 public:
  Wait() = default;  // Is over at once.
  explicit Wait(Signal* signal, std::optional<Time> deadline = {})
      : signal_(signal), deadline_(deadline) {}
  ~Wait() { forget_deadline(); }

  Wait or_until(Time deadline) const {
    return signal_ != nullptr ? Wait(signal_, deadline) : Wait();
  }
  Wait or_for(Duration limit) const { return or_until(Clock::now() + limit); }

  bool await_ready() const { return signal_ == nullptr && !deadline_; }
  void await_suspend(std::coroutine_handle<> task);
  bool await_resume() const { return !timed_out_; }

 private:
  friend class Loop;
  friend class Signal;
  using Timers = std::multimap<Time, Wait*>;

  void forget_deadline();

  Signal* signal_ = nullptr;
  std::optional<Time> deadline_;
  std::optional<Timers::iterator> timer_;
  std::coroutine_handle<> task_;
  bool timed_out_ = false;
};

// Has no memory: it wakes those who are waiting now. Wait in a loop that tests the condition.
class Signal {
 public:
  Wait wait() { return Wait(this); }
  void notify();

 private:
  friend class Wait;
  friend class Loop;
  Link waiting_;
};

// Something that happens once, and is remembered.
class Latch {
 public:
  bool is_set() const { return set_; }
  Wait wait() { return Wait(set_ ? nullptr : &signal_); }
  void set() {
    set_ = true;
    signal_.notify();
  }

 private:
  bool set_ = false;
  Signal signal_;
};

Task<> sleep_for(Duration duration);

// Never ends. The losing side of a race may have nothing left to do but wait to be cancelled.
inline std::suspend_always forever() { return {}; }

// Gives nothing (or false) if `work` takes longer than `limit`.
template <typename T>
Race<T> within(Duration limit, Task<T> work) {
  return until(std::move(work), sleep_for(limit));
}

}  // namespace egret::net
