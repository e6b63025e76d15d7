#include "vault/lease.h"

#include <algorithm>

namespace egret::vault {

Moment time_to_renew(Moment now, Moment expires) {
  return expires - std::min<std::chrono::seconds>((expires - now) / 10, std::chrono::minutes(5));
}

Lease::Held Lease::current() const {
  const std::scoped_lock lock(mutex_);
  return Clock::now() < good_until_ ? grant_ : nullptr;
}

void Lease::hold(Held grant) {
  const std::scoped_lock lock(mutex_);
  hold_locked(std::move(grant));
}

void Lease::hold_locked(Held grant) {
  const Moment now = moment_now();
  const bool runs_out = grant->expires < now + longest_use_;
  good_until_ =
      runs_out ? time_to_renew(now, std::max(now, grant->expires)) : Clock::now() + longest_use_;
  grant_ = std::move(grant);
  failure_.reset();
}

void Lease::take_over_from(const Lease& earlier) {
  const std::scoped_lock lock(mutex_, earlier.mutex_);
  grant_ = earlier.grant_;
  good_until_ = earlier.good_until_;
}

void Lease::note_refusal(const Held& grant) {
  const std::scoped_lock lock(mutex_, patience_->mutex);
  if (grant != grant_ || Clock::now() < patience_->deaf_until) return;
  patience_->deaf_until = Clock::now() + patience_->pause;
  patience_->pause = std::min<std::chrono::seconds>(2 * patience_->pause, std::chrono::hours(4));
  good_until_ = {};
  patience_->refused = grant;
}

void Lease::renew(Waiter waiter) {
  std::unique_lock lock(mutex_);
  const bool resting = failure_ && Clock::now() < resting_until_;
  if (resting || Clock::now() < good_until_) {
    const Result<Held> known = resting ? Result<Held>(*failure_) : grant_;
    lock.unlock();
    return waiter(known, false);
  }
  if (waiters_.empty()) errands_->start([self = shared_from_this()] { self->run_renewal(); });
  waiters_.push_back(std::move(waiter));
}

void Lease::run_renewal() {
  std::unique_lock reading(patience_->mutex);
  const Held refused = patience_->refused;
  reading.unlock();
  auto renewed = renewal_(refused.get());
  const Result<Held> outcome =
      renewed ? Result<Held>(std::make_shared<const Grant>(std::move(*renewed))) : renewed.error();
  std::unique_lock lock(mutex_);
  if (outcome) {
    hold_locked(*outcome);
  } else {
    failure_ = outcome.error();
    resting_until_ = Clock::now() + pause_after_failure;
  }
  const auto waiters = std::exchange(waiters_, {});
  lock.unlock();
  for (const Waiter& waiter : waiters) waiter(outcome, &waiter == &waiters.back());
}

}  // namespace egret::vault
