#include "proxy/oversight/slice.h"

#include <algorithm>

#include "proxy/oversight/window.h"

namespace egret::proxy {
namespace {

// How long others get to give back, doubled each time, and how long "no more" is believed.
constexpr Slice::Time first_reclaim_pause{25};
constexpr int most_reclaims = 5;
constexpr Slice::Time exhaustion_time{250};

}  // namespace

void Slice::drop() {
  ceiling_ = std::min(ceiling_, used_);
  is_low_ = true;
}

void Slice::set_cap(const policy::Cap& cap) {
  if (cap.amount == cap_.amount) return;
  drop();
  exhausted_until_ = {};
  cap_ = cap;
}

std::uint64_t Slice::total() const { return sum_or_most(fleet_total_, used_ - told_used_); }

bool Slice::use(std::uint64_t amount, Time now) {
  used_ = sum_or_most(used_, amount);
  last_use_ = now;
  return left() <= low_mark_ && !std::exchange(is_low_, true);
}

bool Slice::need(std::uint64_t amount) {
  return std::exchange(need_, sum_or_most(need_, amount)) == 0;
}

// A slice is a hundredth of the cap, and up to a tenth for a gateway that gets through it quickly.
std::optional<Slice::Claim> Slice::claim(Occasion occasion, Time now) {
  const bool gives_back = occasion == Occasion::leaving || (occasion == Occasion::shortage &&
                                                            need_ == 0 && now >= spoken_for_until_);
  const bool has_news = used_ != told_used_;
  if (gives_back) {
    if (!has_news && told_ceiling_ <= used_) return std::nullopt;
    ceiling_ = std::min(ceiling_, used_);
    return Claim{name_, cap_, used_, now - last_use_, used_};
  }
  const bool is_urgent = need_ > 0 ? now >= not_before_ : is_low_;
  // More was set aside for a large request, which it may not have been enough for.
  const bool has_surplus = need_ == 0 && now >= spoken_for_until_ && left() > cap_.amount / 10 + 1;
  const bool is_due = occasion == Occasion::report && (has_news || left() == 0 || has_surplus);
  if (!is_urgent && !is_due) return std::nullopt;

  const std::uint64_t lately = std::min(used_ - told_used_, cap_.amount / 20);
  const std::uint64_t want = std::max({std::uint64_t{1}, cap_.amount / 100, 2 * lately});
  if (has_surplus) ceiling_ = used_ + want;
  told_ceiling_ = UINT64_MAX;
  return Claim{name_, cap_, used_, now - last_use_, std::max(ceiling_, used_), need_, want};
}

void Slice::take(const Claim& claim, const Grant& grant, Time now) {
  told_used_ = claim.used;
  told_ceiling_ = grant.ceiling;
  fleet_total_ = grant.total;
  if (claim.cap.amount != cap_.amount) return;
  ceiling_ = grant.ceiling;
  const std::uint64_t size = grant.ceiling - std::min(claim.used, grant.ceiling);
  low_mark_ = size / 2;
  is_low_ = claim.want > 0 && used_ > claim.used && left() <= low_mark_;
  if (claim.need == 0) return;

  spoken_for_until_ = now + first_reclaim_pause;
  need_ = 0;  // Those who still lack it say so again.
  if (size >= claim.need) {
    reclaims_ = 0;
  } else if (grant.can_reclaim && reclaims_ < most_reclaims) {
    not_before_ = now + first_reclaim_pause * (1 << reclaims_++);
  } else {
    exhausted_until_ = now + exhaustion_time;
    wait_ = grant.wait;
  }
}

}  // namespace egret::proxy
