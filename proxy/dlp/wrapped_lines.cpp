#include "proxy/dlp/wrapped_lines.h"

#include <algorithm>

#include "base/byte_class.h"
#include "base/text.h"

namespace egret::proxy {
namespace {

constexpr std::size_t shortest_wrapped_line = 32;

constexpr ByteClass in_wrapped_line([](char c) {
  return is_alnum(c) || c == '+' || c == '/' || c == '-' || c == '_';
});

std::size_t size_of_line_end(std::string_view text) {
  using namespace std::string_view_literals;
  for (const std::string_view end : {"\n"sv, "\r\n"sv, "\\n"sv, "\\r\\n"sv}) {
    if (text.starts_with(end)) return end.size();
  }
  return 0;
}

}  // namespace

Spans find_wrapped_lines(std::string_view text) {
  Spans found;
  for (std::size_t at = 0;;) {
    const ByteClass::Run first = in_wrapped_line.next_run(text, at, shortest_wrapped_line);
    if (first.empty()) return found;
    at = first.end;
    for (std::size_t line = first.begin; at - line >= shortest_wrapped_line;) {
      const std::size_t gap = size_of_line_end(text.substr(at));
      if (gap == 0) break;
      line = at + gap;
      at = in_wrapped_line.end_of_run(text, line);
    }
    if (at > first.end) found.push_back({"", first.begin, at});
  }
}

std::string unwrapped(std::string_view lines) {
  std::string joined;
  joined.reserve(lines.size());
  while (!lines.empty()) {
    const std::size_t gap = in_wrapped_line.has(lines.front()) ? 0 : size_of_line_end(lines);
    const std::size_t size = gap > 0 ? gap : in_wrapped_line.end_of_run(lines, 1);
    if (gap == 0) joined += lines.substr(0, size);
    lines.remove_prefix(size);
  }
  return joined;
}

}  // namespace egret::proxy
