#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "base/result.h"
#include "vault/errands.h"
#include "vault/role.h"

namespace egret::vault {

// Values that run out, and are fetched again when a request needs them: once, however many
// requests wait. Safe to use from any thread.
class Lease : public std::enable_shared_from_this<Lease> {
 public:
  using Held = std::shared_ptr<const Grant>;

  // Blocks. `refused` is null, or what an origin has answered with 401.
  using Renewal = std::function<Result<Grant>(const Grant* refused)>;

  // `is_news` is set for one of those who waited for the same attempt.
  using Waiter = std::function<void(const Result<Held>& outcome, bool is_news)>;

  static constexpr std::chrono::seconds pause_after_failure{2};

  // `longest_use` is how long any values are kept, though they have not expired.
  Lease(std::shared_ptr<Errands> errands, Renewal renewal, std::chrono::seconds longest_use)
      : errands_(std::move(errands)), renewal_(std::move(renewal)), longest_use_(longest_use) {}

  // Null if it must be renewed first.
  Held current() const;

  // `waiter` is called at once, or from another thread.
  void renew(Waiter waiter);

  void hold(Held grant);
  void take_over_from(const Lease& earlier);
  void share_patience_with(const Lease& earlier) {
    patience_ = earlier.patience_;
  }  // Before any use.

  // An origin has answered 401. The agent can cause that at will, so it is heeded only now and
  // then.
  void note_refusal(const Held& grant);

 private:
  using Clock = std::chrono::system_clock;  // It runs while the machine sleeps, as expiry does.

  // Each 401 that is heeded doubles the time until the next is. Otherwise an agent could have
  // tokens issued faster than they expire, until the scrubber forgot one that is still good.
  struct Patience {
    std::mutex mutex;
    Held refused;
    Clock::time_point deaf_until;
    std::chrono::seconds pause{30};
  };

  void run_renewal();
  void hold_locked(Held grant);

  const std::shared_ptr<Errands> errands_;
  const Renewal renewal_;
  const std::chrono::seconds longest_use_;

  std::shared_ptr<Patience> patience_ = std::make_shared<Patience>();

  mutable std::mutex mutex_;
  Held grant_;
  Clock::time_point good_until_;
  std::optional<Error> failure_;
  Clock::time_point resting_until_;
  std::vector<Waiter> waiters_;  // Not empty while a renewal runs.
};

// When a token that is good from `now` until `expires` should be replaced: a tenth of its time
// early, but no more than five minutes.
Moment time_to_renew(Moment now, Moment expires);

}  // namespace egret::vault
