// Small operations on bytes as ASCII text. None depends on the locale.
#pragma once

#include <charconv>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace egret {

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }
constexpr bool is_lower(char c) { return c >= 'a' && c <= 'z'; }
constexpr bool is_alnum(char c) { return is_digit(c) || is_upper(c) || is_lower(c); }
constexpr bool is_control(char c) { return static_cast<unsigned char>(c) < ' ' || c == '\x7f'; }
constexpr char to_lower(char c) { return is_upper(c) ? static_cast<char>(c - 'A' + 'a') : c; }

std::string to_lower(std::string_view text);
std::string to_upper(std::string_view text);

constexpr bool iequals(std::string_view left, std::string_view right) {
  if (left.size() != right.size()) return false;
  for (std::size_t i = 0; i < left.size(); ++i) {
    if (to_lower(left[i]) != to_lower(right[i])) return false;
  }
  return true;
}

constexpr bool istarts_with(std::string_view text, std::string_view prefix) {
  return iequals(text.substr(0, prefix.size()), prefix);
}

constexpr bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

// Whether `word` is one of `words`, in any letter case.
bool has_word(std::span<const std::string> words, std::string_view word);

// Without leading and trailing spaces, tabs and line ends.
std::string_view trim(std::string_view text);

// The pieces between separators, empty ones included.
std::vector<std::string_view> split(std::string_view text, char separator);

// Whether `text` matches `pattern`, in which `*` stands for any run of bytes.
bool glob_matches(std::string_view pattern, std::string_view text);

// The whole of `text` as a number, or nothing if it is anything else or does not fit.
template <typename Number>
std::optional<Number> parse_number(std::string_view text, int base = 10) {
  Number value{};
  const char* end = text.data() + text.size();
  const auto [stop, failure] = std::from_chars(text.data(), end, value, base);
  if (failure != std::errc{} || stop != end) return std::nullopt;
  return value;
}

// The length of the well-formed UTF-8 character that starts `text`, or 0.
std::size_t utf8_length(std::string_view text);

// `text`, or if it is over `size` bytes, its start in whole characters and `…`.
std::string clipped(std::string_view text, std::size_t size);

// `text` made safe for one line of a terminal: control characters, bidirectional overrides and
// invalid UTF-8 become `\xNN`.
std::string printable(std::string_view text);

// `word` as a POSIX shell would need it typed. Plain words stay as they are.
std::string shell_quote(std::string_view word);

// The candidate that `typed` is probably a misspelling of.
std::optional<std::string_view> nearest(std::string_view typed,
                                        std::span<const std::string_view> candidates);

// "1 request", "2 requests".
std::string counted(std::size_t count, std::string_view noun);

}  // namespace egret
