#include "proxy/share/seats.h"

#include <algorithm>

namespace egret::proxy {

void Seats::divide_among(std::size_t agents) {
  kept_for_each_ = agents <= 1 ? capacity_ : std::max<std::size_t>(capacity_ / 2 / agents, 1);
  common_ = capacity_ - std::min(capacity_, kept_for_each_ * agents);
}

bool Seats::has_room(std::size_t taken) const {
  if (taken < kept_for_each_) return true;
  std::size_t beyond = 0;
  for (const std::size_t count : taken_) beyond += count - std::min(count, kept_for_each_);
  return beyond < common_;
}

}  // namespace egret::proxy
