#include "audit/settings.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.h"

namespace egret::audit {

Result<Settings> Settings::read(const config::Node& node) {
  EGRET_TRY(node.expect_keys({"sync", "rotate"}));
  Settings settings;
  if (const auto sync = node["sync"]; sync.present()) {
    EGRET_ASSIGN(const auto word, sync.one_of({"batch", "always"}));
    settings.sync = word == "always" ? Sync::always : Sync::batch;
  }
  if (const auto rotate = node["rotate"]; rotate.present()) {
    EGRET_ASSIGN(const auto typed, rotate.text());
    const auto size = parse_byte_size(typed);
    if (!size) return rotate.error(size.error().message);
    if (*size < 65536) return rotate.error("rotate must be at least 64KiB");
    settings.rotate = *size;
  }
  return settings;
}

Result<std::uint64_t> parse_byte_size(std::string_view typed) {
  constexpr std::array<std::pair<std::string_view, std::uint64_t>, 10> units{
      {{"", 1},
       {"B", 1},
       {"KB", 1'000},
       {"MB", 1'000'000},
       {"GB", 1'000'000'000},
       {"TB", 1'000'000'000'000},
       {"KiB", 1ULL << 10},
       {"MiB", 1ULL << 20},
       {"GiB", 1ULL << 30},
       {"TiB", 1ULL << 40}}};
  const std::size_t digits = std::min(typed.find_first_not_of("0123456789"), typed.size());
  const auto count = parse_number<std::uint64_t>(typed.substr(0, digits));
  for (const auto& [unit, size] : units) {
    if (count && iequals(trim(typed.substr(digits)), unit) && *count <= UINT64_MAX / size) {
      return *count * size;
    }
  }
  return error("\"{}\" is not a size; write one like 64MiB or 2GB", printable(typed));
}

}  // namespace egret::audit
