#include "control/wake_up_call.h"

#include <csignal>

namespace egret::control {

WakeUpCall::~WakeUpCall() {
  if (timer_) ::timer_delete(*timer_);
}

// It repeats, since the process may be suspended again before it has acted. After a failure, the
// next call tries again.
void WakeUpCall::set(Time time) {
  using std::chrono::nanoseconds;
  if (time == time_) return;
  sigevent event{};
  event.sigev_notify = SIGEV_SIGNAL;
  event.sigev_signo = SIGCONT;
  if (timer_t made{}; !timer_ && ::timer_create(CLOCK_MONOTONIC, &event, &made) == 0) timer_ = made;

  itimerspec when{};
  if (time != Time::max()) {
    const auto whole = std::chrono::floor<std::chrono::seconds>(time.time_since_epoch());
    when = {.it_interval = {0, nanoseconds(std::chrono::milliseconds(200)).count()},
            .it_value = {whole.count(), nanoseconds(time.time_since_epoch() - whole).count()}};
  }
  if (timer_ && ::timer_settime(*timer_, TIMER_ABSTIME, &when, nullptr) == 0) time_ = time;
}

}  // namespace egret::control
