#include "proxy/oversight/window.h"

#include <algorithm>

#include "base/text.h"

namespace egret::proxy {
namespace {

constexpr std::string_view count_heading = "egret-count 1";

}  // namespace

Window::Time Window::now() {
  return std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now());
}

void Window::advance(Time now, std::chrono::seconds period) {
  now_ = now;
  period_ = period;
  if (period.count() == 0) return;
  // After the clock has stepped back, nothing stays for more than one period.
  for (Slot& slot : slots_) {
    slot.first = std::min(slot.first, now);
    slot.last = std::min(slot.last, now);
  }
  std::erase_if(slots_, [&](const Slot& slot) { return slot.last + period <= now; });
}

std::uint64_t Window::total() const {
  std::uint64_t sum = 0;
  for (const Slot& slot : slots_) sum = sum_or_most(sum, slot.amount);
  return sum;
}

void Window::add(std::uint64_t amount) {
  const bool joins_last =
      !slots_.empty() && (period_.count() == 0 || slots_.size() == max_slots ||
                          now_ - slots_.back().first <= period_ / std::int64_t{slots_in_period});
  if (!joins_last) slots_.push_back({now_, now_});
  slots_.back().last = now_;
  slots_.back().amount = sum_or_most(slots_.back().amount, amount);
}

std::optional<std::chrono::seconds> Window::wait_for_room(std::uint64_t amount,
                                                          const policy::Cap& cap) const {
  if (period_.count() == 0 || amount > cap.amount) return std::nullopt;
  std::uint64_t staying = amount;
  for (std::size_t i = slots_.size(); i-- > 0;) {
    staying = sum_or_most(staying, slots_[i].amount);
    if (staying > cap.amount)
      return std::chrono::ceil<std::chrono::seconds>(slots_[i].last + period_ - now_);
  }
  return std::chrono::seconds(0);
}

std::string Window::text() const {
  std::string text = fmt::format("{}\n", count_heading);
  for (const Slot& slot : slots_) {
    text += fmt::format("{} {} {}\n", slot.first.time_since_epoch().count(),
                        slot.last.time_since_epoch().count(), slot.amount);
  }
  return text + "end\n";
}

std::optional<Window> Window::parse(std::string_view text) {
  constexpr std::uint64_t latest = std::uint64_t{1} << 48;
  Window window;
  if (text.empty()) return window;
  const auto lines = split(text, '\n');
  if (lines.front() != count_heading) return std::nullopt;
  for (const std::string_view line : std::span(lines).subspan(1)) {
    if (line == "end") return window;
    const auto words = split(line, ' ');
    if (words.size() != 3 || window.slots_.size() == max_slots) break;
    const auto first = parse_number<std::uint64_t>(words[0]);
    const auto last = parse_number<std::uint64_t>(words[1]);
    const auto amount = parse_number<std::uint64_t>(words[2]);
    if (!first || !last || !amount || *first > latest || *last > latest) break;
    window.slots_.push_back({Time(Time::duration(*first)), Time(Time::duration(*last)), *amount});
  }
  return std::nullopt;
}

}  // namespace egret::proxy
