#include "audit/time_range.h"

#include <algorithm>
#include <ctime>
#include <optional>

#include "base/text.h"

namespace egret::audit {
namespace {

using std::chrono::microseconds;
using std::chrono::seconds;

// Takes pieces off the front of a text. A piece that is not there spoils the whole.
class TimeScanner {
 public:
  explicit TimeScanner(std::string_view text) : rest_(text) {}

  bool take(std::string_view any_of) {
    if (rest_.empty() || !contains(any_of, rest_.substr(0, 1))) return false;
    rest_.remove_prefix(1);
    return true;
  }
  void expect(std::string_view any_of) { spoiled_ |= !take(any_of); }

  std::string_view digits(std::size_t most = std::string_view::npos) {
    const auto run = rest_.substr(0, std::min(most, rest_.find_first_not_of("0123456789")));
    rest_.remove_prefix(run.size());
    spoiled_ |= run.empty();
    return run;
  }
  int number(std::size_t width, int highest) {
    const auto run = digits(width);
    const int value = parse_number<int>(run).value_or(0);
    spoiled_ |= run.size() != width || value > highest;
    return value;
  }

  bool at_end() const { return rest_.empty(); }
  bool fitted() const { return at_end() && !spoiled_; }

 private:
  std::string_view rest_;
  bool spoiled_ = false;
};

// How far ahead of UTC the zone is. Nothing for local time.
std::optional<seconds> take_zone(TimeScanner& text) {
  text.take(" ");
  if (text.take("Zz")) return seconds(0);
  const bool behind = text.take("-");
  if (!behind && !text.take("+")) return std::nullopt;
  seconds offset = std::chrono::hours(text.number(2, 23));
  if (text.take(":") || !text.at_end()) offset += std::chrono::minutes(text.number(2, 59));
  return behind ? -offset : offset;
}

Time time_from(std::tm fields, std::optional<seconds> zone) {
  fields.tm_isdst = -1;
  return Time(zone ? seconds(::timegm(&fields)) - *zone : seconds(std::mktime(&fields)));
}

std::optional<TimeRange> parse_calendar_time(std::string_view typed) {
  TimeScanner text(typed);
  const std::chrono::year year(text.number(4, 9999));
  text.expect("-");
  const int month = text.number(2, 12);
  text.expect("-");
  const int day = text.number(2, 31);
  if (!(year / month / day).ok()) return std::nullopt;
  std::tm fields{.tm_mday = day, .tm_mon = month - 1, .tm_year = int(year) - 1900};

  if (text.fitted()) {
    const Time first = time_from(fields, std::nullopt);
    ++fields.tm_mday;  // Not every local day has 24 hours.
    return TimeRange{first, time_from(fields, std::nullopt) - microseconds(1)};
  }
  text.expect("Tt ");
  fields.tm_hour = text.number(2, 23);
  text.expect(":");
  fields.tm_min = text.number(2, 59);
  microseconds length = std::chrono::minutes(1);
  microseconds fraction(0);
  if (text.take(":")) {
    fields.tm_sec = text.number(2, 60);
    length = seconds(1);
    const std::string_view places = text.take(".,") ? text.digits().substr(0, 6) : "";
    for (const char digit : places) fraction += (length /= 10) * (digit - '0');
  }
  const auto zone = take_zone(text);
  if (!text.fitted()) return std::nullopt;
  const Time first = time_from(fields, zone) + fraction;
  return TimeRange{first, first + length - microseconds(1)};
}

}  // namespace

Result<TimeRange> parse_time(std::string_view typed, Time now) {
  if (const auto range = parse_calendar_time(trim(typed))) return *range;
  if (const auto ago = parse_duration(typed)) return TimeRange{now - *ago, now - *ago};
  return error(
      "\"{}\" is not a time; write it like 2026-01-31, \"2026-01-31 14:30\", "
      "2026-01-31T14:30:00Z, or 2h for two hours ago",
      printable(typed));
}

}  // namespace egret::audit
