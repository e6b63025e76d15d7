#include "base/duration.h"

#include <algorithm>
#include <array>
#include <cstdint>

#include "base/text.h"

namespace egret {

Result<std::chrono::seconds> parse_duration(std::string_view typed) {
  using std::chrono::seconds;
  constexpr std::string_view unit_letters = "smhdw";
  constexpr std::array<seconds, unit_letters.size()> units{
      seconds(1), std::chrono::minutes(1), std::chrono::hours(1), std::chrono::days(1),
      std::chrono::weeks(1)};
  constexpr seconds longest = std::chrono::years(100);

  std::string_view rest = trim(typed);
  seconds total(0);
  do {
    const std::size_t digits = std::min(rest.find_first_not_of("0123456789"), rest.size());
    const auto count = parse_number<std::uint32_t>(rest.substr(0, digits));
    const std::size_t unit = digits < rest.size() ? unit_letters.find(rest[digits]) : units.size();
    if (!count || unit >= units.size()) {
      return error("\"{}\" is not a duration; write it like 90s, 15m, 1h30m, 2d or 1w",
                   printable(typed));
    }
    total = std::min(total + *count * units.at(unit), longest);
    rest.remove_prefix(digits + 1);
  } while (!rest.empty());
  return total;
}

std::string duration_text(std::chrono::seconds length) {
  const std::int64_t all = std::max<std::int64_t>(length.count(), 0);
  const auto in_two = [](std::int64_t large, char unit, std::int64_t small, char next) {
    return fmt::format("{}{}", large, unit) + (small > 0 ? fmt::format("{}{}", small, next) : "");
  };
  if (all >= 86400) return in_two(all / 86400, 'd', all % 86400 / 3600, 'h');
  if (all >= 3600) return in_two(all / 3600, 'h', all % 3600 / 60, 'm');
  return all >= 60 ? in_two(all / 60, 'm', all % 60, 's') : fmt::format("{}s", all);
}

}  // namespace egret
