#include "audit/report/report.h"

#include <algorithm>
#include <array>
#include <utility>

namespace egret::audit::report {
namespace {

// Each is a multiple of the one before, so that steps merge whole, and is round on a clock.
std::chrono::seconds step_after(std::chrono::seconds step) {
  static constexpr std::array steps = {5, 10, 30, 60, 300, 600, 1800, 3600, 10800, 21600, 86400};
  const auto* next = std::ranges::upper_bound(steps, step.count());
  return next != steps.end() ? std::chrono::seconds(*next) : step * 2;
}

Time start_of_step(Time time, std::chrono::seconds step) {
  return time - time.time_since_epoch() % step;
}

std::size_t place_in(const Timeline& timeline, Time time) {
  // A clock that was set back can put an event before the first.
  return static_cast<std::size_t>((std::max(time, timeline.start) - timeline.start) /
                                  timeline.step);
}

Traffic& step_at(Timeline& timeline, Time time) {
  const std::size_t place = place_in(timeline, time);
  if (place >= timeline.steps.size()) timeline.steps.resize(place + 1);
  return timeline.steps[place];
}

void widen_steps(Timeline& timeline) {
  const Timeline old = std::exchange(timeline, {});
  timeline.step = step_after(old.step);
  timeline.start = start_of_step(old.start, timeline.step);
  Time time = old.start;
  for (const auto& traffic : old.steps) {
    step_at(timeline, time).add(traffic);
    time += old.step;
  }
}

}  // namespace

void Traffic::add(const Exchange& exchange) {
  if (exchange.allowed) ++allowed;
  if (exchange.denied) denied += exchange.count;
  bytes_out += exchange.bytes_out;
  bytes_in += exchange.bytes_in;
}

void Traffic::add(const Traffic& other) {
  allowed += other.allowed;
  denied += other.denied;
  bytes_out += other.bytes_out;
  bytes_in += other.bytes_in;
}

void Timeline::add(const Exchange& exchange) {
  if (steps.empty()) start = start_of_step(exchange.time, step);
  while (place_in(*this, exchange.time) >= most_steps) widen_steps(*this);
  step_at(*this, exchange.time).add(exchange);
}

}  // namespace egret::audit::report
