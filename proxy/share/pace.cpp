#include "proxy/share/pace.h"

#include <utility>

#include "proxy/limits.h"

namespace egret::proxy {

void Pace::add(std::uint64_t decoded) {
  decoded_ += decoded;
  if (decoded_ < limits::decoded_between_rests || std::exchange(resting_, true)) return;
  const auto rests = std::exchange(decoded_, 0) / limits::decoded_between_rests;
  timer_.spawn(rest(limits::rest_time * static_cast<std::int64_t>(rests)));
}

net::Task<> Pace::rest(net::Duration duration) {
  co_await net::sleep_for(duration);
  resting_ = false;
  rested_.notify();
}

}  // namespace egret::proxy
