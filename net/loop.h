// The event loop, and readiness of descriptors.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "base/fd.h"
#include "net/wait.h"

namespace egret::net {

// A thread has at most one. It must outlive every task, Watch and Wait of that thread.
class Loop {
 public:
  Loop();
  ~Loop();
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;

  static Loop& current();

  // Runs the loop until `task` ends.
  void run(Task<> task);

  // Calls `function` on the loop's thread. This alone may be called from other threads.
  void post(std::function<void()> function);

  // Over when the task that is running now has had to wait.
  Wait soon() { return runnable_.wait(); }

  // The same, for the sake of speed alone. Tasks that await it between reading, working and writing
  // take each of these steps together, while the step's code is in the processor's cache.
  Wait in_step() { return runnable_.waiting_.alone() ? Wait() : soon(); }

  // Over when no other task can run without new I/O: the moment to write what they all produced.
  Wait end_of_turn() { return end_of_turn_.wait(); }

 private:
  friend class Signal;
  friend class Wait;
  friend class Watch;

  void wake(Wait& wait);
  void take_turn();
  void wait_for_events();
  void call_posted();
  void expire_timers();

  Fd epoll_;
  Signal runnable_;  // Those that wait here are resumed next.
  Signal end_of_turn_;
  Wait::Timers timers_;

  Fd doorbell_;
  std::mutex posted_mutex_;
  std::vector<std::function<void()>> posted_;
};

// Tells when a non-blocking descriptor is worth trying. Destroy it before closing the descriptor.
class Watch {
 public:
  explicit Watch(int descriptor);
  Watch(Watch&& other) noexcept = default;
  Watch& operator=(Watch&&) = delete;
  ~Watch();

  // False from either call below until the kernel reports input, so no system call is spent on a
  // read that would fail.
  bool may_read() const { return state_->may_read; }

  // For a reader that has taken all there was. Only new input is reported, which costs nothing.
  void drained();

  // For a reader that may have left some, to give other tasks their turn. That is reported again.
  void pause();

  // Each is over when the call may succeed. Ask for writable() only after a write has blocked.
  Wait readable() { return Wait(state_->may_read ? nullptr : &state_->input); }
  Wait writable();

 private:
  friend class Loop;

  struct State {
    int descriptor = -1;
    Signal input;
    Signal room;
    bool may_read = true;
    bool ended = false;
  };

  void control(int operation) const;

  std::unique_ptr<State> state_;  // The kernel has its address.
};

}  // namespace egret::net
