// A gateway's lease on a count that its fleet shares. No I/O.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

#include "policy/limits.h"

namespace egret::proxy {

// The gateway may use up to a ceiling that the database has set aside for it. Both that and what it
// has used are totals since the run began. It lowers the ceiling before it tells the database, and
// raises it only after, so the two can disagree only on the safe side.
class Slice {
 public:
  using Time = std::chrono::milliseconds;

  // What the database is told and asked.
  struct Claim {
    std::string name;
    policy::Cap cap;
    std::uint64_t used = 0;
    Time idle{};             // Since the last use.
    std::uint64_t kept = 0;  // The ceiling that stays in use meanwhile.
    std::uint64_t need = 0;  // These two are beyond `used`. Requests are waiting for the first.
    std::uint64_t want = 0;
  };

  struct Grant {
    std::uint64_t ceiling = 0;
    std::uint64_t total = 0;   // What the whole fleet has used.
    bool can_reclaim = false;  // Other gateways hold some, and have been asked for it.
    std::optional<std::chrono::seconds> wait;  // Until there is room for the need.
  };

  enum class Occasion {
    any,       // Only what is urgent.
    report,    // Also what has been used.
    shortage,  // Another gateway needs what this one is not using.
    leaving,
  };

  Slice(std::string name, policy::Cap cap) : name_(std::move(name)), cap_(std::move(cap)) {}

  // Gives up what is left, as a lapse or a new cap demands.
  void drop();
  void set_cap(const policy::Cap& cap);

  bool holds(std::uint64_t amount) const { return amount <= left(); }
  // Whether the fleet has lately been found to have no more.
  bool is_exhausted(Time now) const { return now < exhausted_until_; }
  std::optional<std::chrono::seconds> wait() const { return wait_; }

  // As far as is known.
  std::uint64_t total() const;

  // It may pass the ceiling. Each returns whether a claim has just become urgent.
  bool use(std::uint64_t amount, Time now);
  bool need(std::uint64_t amount);

  // A claim that is never answered is made again.
  std::optional<Claim> claim(Occasion occasion, Time now);
  void take(const Claim& claim, const Grant& grant, Time now);

  // Whether requests wait for a claim that is held back, while others give theirs back.
  bool is_waiting() const { return need_ > 0; }

 private:
  std::uint64_t left() const { return ceiling_ - std::min(used_, ceiling_); }

  std::string name_;
  policy::Cap cap_;
  std::uint64_t used_ = 0;
  std::uint64_t ceiling_ = 0;
  std::uint64_t told_used_ = 0;
  std::uint64_t told_ceiling_ = 0;  // The most that the database may have set aside.
  std::uint64_t fleet_total_ = 0;   // When it was last told.
  std::uint64_t low_mark_ = 0;      // With no more left than this, it asks ahead.
  std::uint64_t need_ = 0;
  bool is_low_ = true;
  int reclaims_ = 0;
  Time last_use_{};
  Time spoken_for_until_{};  // Requests that waited for it are on their way.
  Time not_before_{};
  Time exhausted_until_{};
  std::optional<std::chrono::seconds> wait_;
};

}  // namespace egret::proxy
