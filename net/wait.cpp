#include "net/wait.h"

#include "net/loop.h"

namespace egret::net {

void Wait::await_suspend(std::coroutine_handle<> task) {
  task_ = task;
  if (signal_ != nullptr) signal_->waiting_.append(*this);
  if (deadline_) timer_ = Loop::current().timers_.emplace(*deadline_, this);
}

void Wait::forget_deadline() {
  if (timer_) Loop::current().timers_.erase(*timer_);
  timer_.reset();
}

void Signal::notify() {
  while (!waiting_.alone()) Loop::current().wake(static_cast<Wait&>(waiting_.first()));
}

Task<> sleep_for(Duration duration) { co_await Wait(nullptr, Clock::now() + duration); }

}  // namespace egret::net
