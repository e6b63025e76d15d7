#include "proxy/scrub/escapes.h"

#include <fmt/format.h>

#include <optional>

#include "base/text.h"

namespace egret::proxy {
namespace {

struct Escape {
  char byte = 0;
  std::size_t width = 1;
};

std::optional<Escape> escape_at_start(std::string_view text) {
  for (const std::string_view lead : {"%", "\\u00"}) {
    if (!text.starts_with(lead) || text.size() < lead.size() + 2) continue;
    if (const auto byte = parse_number<unsigned char>(text.substr(lead.size(), 2), 16)) {
      return Escape{static_cast<char>(*byte), lead.size() + 2};
    }
  }
  if (text.size() >= 2 && text[0] == '\\' && contains(R"(/"\)", text.substr(1, 1)))
    return Escape{text[1], 2};
  return std::nullopt;
}

}  // namespace

Unescaped::Unescaped(std::string_view text, std::string_view marks)
    : bytes(Secret::zeroed(text.size())) {
  starts.reserve(text.size() + 1);
  for (std::size_t at = 0; at < text.size();) {
    Escape unit{text[at]};
    if (unit.byte == marks.front() || unit.byte == marks.back())
      unit = escape_at_start(text.substr(at)).value_or(unit);
    bytes.writable()[starts.size()] = unit.byte;
    starts.push_back(at);
    at += unit.width;
  }
  bytes.truncate(starts.size());
  starts.push_back(text.size());
}

bool starts_with_escape(std::string_view text) { return escape_at_start(text).has_value(); }

void append_escaped(std::string& out, char c, std::size_t width) {
  if (width < 3) return out.push_back(c);
  out += fmt::format("{}{:02X}", width == widest_escape ? "\\u00" : "%",
                     static_cast<unsigned char>(c));
}

}  // namespace egret::proxy
