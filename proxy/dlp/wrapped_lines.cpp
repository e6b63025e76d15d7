#include "proxy/dlp/wrapped_lines.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace egret::proxy {
namespace {

constexpr std::size_t shortest_wrapped_line = 32;

bool is_in_wrapped_line(char c) {
  return is_alnum(c) || c == '+' || c == '/' || c == '-' || c == '_';
}

std::size_t size_of_line_end(std::string_view text) {
  for (const std::string_view end : {"\n", "\r\n", "\\n", "\\r\\n"}) {
    if (text.starts_with(end)) return end.size();
  }
  return 0;
}

}  // namespace

// Any long word covers one of the places that are sampled, so most text is skipped.
Spans find_wrapped_lines(std::string_view text) {
  Spans found;
  const auto end_of_word = [text](std::size_t at) {
    while (at < text.size() && is_in_wrapped_line(text[at])) ++at;
    return at;
  };
  for (std::size_t at = shortest_wrapped_line - 1; at < text.size(); at += shortest_wrapped_line) {
    if (!is_in_wrapped_line(text[at])) continue;
    std::size_t begin = at;
    while (begin > 0 && is_in_wrapped_line(text[begin - 1])) --begin;
    at = end_of_word(at);
    const std::size_t first_end = at;
    for (std::size_t line = begin; at - line >= shortest_wrapped_line;) {
      const std::size_t gap = size_of_line_end(text.substr(at));
      if (gap == 0) break;
      line = at + gap;
      at = end_of_word(line);
    }
    if (at > first_end) found.push_back({"", begin, at});
  }
  return found;
}

std::string unwrapped(std::string_view lines) {
  std::string joined;
  while (!lines.empty()) {
    const std::size_t gap = is_in_wrapped_line(lines.front()) ? 0 : size_of_line_end(lines);
    if (gap == 0) joined += lines.front();
    lines.remove_prefix(std::max<std::size_t>(gap, 1));
  }
  return joined;
}

}  // namespace egret::proxy
