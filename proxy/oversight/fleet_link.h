#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>

#include "base/fd.h"

namespace egret::proxy {

// How a gateway stands with its fleet's database, as requests see that. Safe on any thread.
class FleetLink {
 public:
  // Since the machine started. Unlike the loops' clock, it runs while the machine sleeps.
  using Time = std::chrono::milliseconds;
  static Time now();

  FleetLink();

  // Whether the last news is recent enough to use credentials and leases by.
  bool is_fresh() const { return now() < fresh_until_.load(); }

  // That, and no revocation is overdue.
  bool permits_credentials() const {
    return now() < std::min(fresh_until_.load(), revocation_due_.load());
  }

  // Grows whenever the news has been stale. A lease from before that has lapsed.
  std::uint64_t term() const { return term_; }

  // Whether a lease that is asked for can be expected.
  bool is_reachable() const { return is_reachable_; }

  // Has the fleet's thread look at the leases: at once, or in a moment.
  void ring() const;
  void wish_to_retry() { wishes_to_retry_ = true; }

  // For that thread.
  const Fd& bell() const { return bell_; }
  bool take_wish_to_retry() { return wishes_to_retry_.exchange(false); }
  void set_reachable(bool is_reachable) { is_reachable_ = is_reachable; }
  void hold_until(Time time) {
    if (!is_fresh()) ++term_;
    fresh_until_ = time;
  }

  // One call at a time. A revocation has been heard of, and all of them are in force.
  void revoke_by(Time time) { revocation_due_ = std::min(revocation_due_.load(), time); }
  void note_revoked() { revocation_due_ = Time::max(); }

 private:
  Fd bell_;
  std::atomic<Time> fresh_until_{};
  std::atomic<Time> revocation_due_ = Time::max();
  std::atomic<std::uint64_t> term_ = 0;
  std::atomic<bool> is_reachable_ = true;
  std::atomic<bool> wishes_to_retry_ = false;
};

}  // namespace egret::proxy
