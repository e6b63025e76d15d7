// What has been used of a limit. No I/O.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "policy/limits.h"

namespace egret::proxy {

inline std::uint64_t sum_or_most(std::uint64_t left, std::uint64_t right) {
  return left + std::min(right, UINT64_MAX - left);
}

// A sum over the latest period, in bounded space. Amounts that come within a sixtieth of the period
// share a slot, and leave when the last of them does. So nothing leaves early, and no stretch of
// that length ever holds more than the cap.
class Window {
 public:
  using Time = std::chrono::sys_time<std::chrono::milliseconds>;
  static Time now();

  // Drops what is older than `period`, unless that is zero. Call it before the rest.
  void advance(Time now, std::chrono::seconds period);

  std::uint64_t total() const;
  bool has_room(std::uint64_t amount, const policy::Cap& cap) const {
    return amount <= cap.amount && total() <= cap.amount - amount;
  }
  void add(std::uint64_t amount);

  // How long until has_room(). Nothing if that will never be.
  std::optional<std::chrono::seconds> wait_for_room(std::uint64_t amount,
                                                    const policy::Cap& cap) const;

  // `egret-count 1`, a line of `FIRST LAST AMOUNT` for each slot, and `end`. It fits in one page,
  // and whatever follows it is ignored, so one write replaces it.
  static constexpr std::size_t max_text_size = 4096;
  std::string text() const;
  static std::optional<Window> parse(std::string_view text);

 private:
  static constexpr std::size_t slots_in_period = 60;
  static constexpr std::size_t max_slots = slots_in_period + 2;

  struct Slot {
    Time first;
    Time last;
    std::uint64_t amount = 0;
  };

  std::vector<Slot> slots_;
  Time now_;
  std::chrono::milliseconds period_{0};
};

}  // namespace egret::proxy
