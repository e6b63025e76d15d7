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

}  // namespace egret
