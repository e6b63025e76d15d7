// Percent-encoding and JSON's escapes, which may stand for any of a text's characters.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/secret.h"

namespace egret::proxy {

inline constexpr std::size_t widest_escape = sizeof "\\u002F" - 1;

// A text with its escapes undone, which remembers where each byte came from.
struct Unescaped {
  // `marks` says which kinds to undo: `%`, `\`, or both.
  Unescaped(std::string_view text, std::string_view marks);

  Secret bytes;
  std::vector<std::size_t> starts;  // One for each byte, and then the text's size.
};

// Whether `text` holds an escape: `%XX`, `\u00XX`, `\/`, `\"` or two backslashes.
bool has_escape(std::string_view text);

// Appends `c` as an escape of this width, or as it is if it has none.
void append_escaped(std::string& out, char c, std::size_t width);

}  // namespace egret::proxy
