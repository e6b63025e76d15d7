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
  if (text.size() < 2) return std::nullopt;
  if (text[0] == '\\' && (text[1] == '/' || text[1] == '"' || text[1] == '\\'))
    return Escape{text[1], 2};
  const std::size_t lead = text[0] == '%' ? 1 : text[1] == 'u' && text.starts_with("\\u00") ? 4 : 0;
  if (lead == 0 || text.size() < lead + 2) return std::nullopt;
  const auto byte = parse_number<unsigned char>(text.substr(lead, 2), 16);
  return byte ? std::optional(Escape{static_cast<char>(*byte), lead + 2}) : std::nullopt;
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

bool has_escape(std::string_view text) {
  for (const char mark : {'%', '\\'}) {
    for (auto at = text.find(mark); at != std::string_view::npos; at = text.find(mark, at + 1)) {
      if (escape_at_start(text.substr(at))) return true;
    }
  }
  return false;
}

void append_escaped(std::string& out, char c, std::size_t width) {
  if (width < 3) return out.push_back(c);
  out += fmt::format("{}{:02X}", width == widest_escape ? "\\u00" : "%",
                     static_cast<unsigned char>(c));
}

}  // namespace egret::proxy
