#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

namespace egret::proxy {

// The longest match that is sure to be seen whole in a stream. A private key may be longer.
inline constexpr std::size_t longest_match = 1024;

// Something that a detector has found. One that reaches the end of an unfinished text may yet grow,
// or turn out to be nothing.
struct Span {
  std::string_view kind;
  std::size_t begin = 0;
  std::size_t end = 0;
};
using Spans = std::vector<Span>;

// Whether a word can begin at `at`: after anything but a letter, a digit, `_` or `-`, or after an
// escape such as `\n` or `%20`.
bool starts_word(std::string_view text, std::size_t at);

}  // namespace egret::proxy
