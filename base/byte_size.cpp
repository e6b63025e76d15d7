#include "base/byte_size.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text.h"

namespace egret {
namespace {

std::optional<double> bytes_in_unit(std::string_view unit) {
  if (unit.empty() || unit == "b") return 1;
  const std::size_t power = std::string_view("kmgt").find(unit.front());
  unit.remove_prefix(1);
  const bool binary = unit.empty() || unit == "i" || unit == "ib";
  if (power == std::string_view::npos || (!binary && unit != "b")) return std::nullopt;
  return std::pow(binary ? 1024 : 1000, static_cast<double>(power + 1));
}

}  // namespace

Result<std::uint64_t> parse_byte_size(std::string_view typed) {
  const std::size_t digits = std::min(typed.find_first_not_of("0123456789."), typed.size());
  double count = 0;
  const auto [stop, failure] = std::from_chars(typed.data(), typed.data() + digits, count);
  const auto unit = bytes_in_unit(to_lower(trim(typed.substr(digits))));
  const bool is_whole = count == std::floor(count);
  if (failure != std::errc{} || stop != typed.data() + digits || !unit ||
      (*unit == 1 && !is_whole) || count * *unit >= 0x1p64) {
    return error("\"{}\" is not a size; write one like 64MiB or 2GB", printable(typed));
  }
  return static_cast<std::uint64_t>(std::round(count * *unit));
}

std::string byte_size_text(std::uint64_t size) {
  constexpr std::array units{"KiB", "MiB", "GiB", "TiB"};
  if (size < 1024) return fmt::format("{} B", size);
  double value = static_cast<double>(size) / 1024;
  std::size_t unit = 0;
  for (; value >= 1024 && unit + 1 < units.size(); ++unit) value /= 1024;
  return fmt::format("{:.1f} {}", value, units.at(unit));
}

}  // namespace egret
