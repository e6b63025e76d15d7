#include "policy/deep/prose.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

#include "base/text.h"

namespace egret::policy {
namespace {

constexpr auto prose_keys = std::to_array<std::string_view>(
    {"text", "content", "thinking", "output", "arguments", "description", "system", "instructions",
     "data", "signature", "encrypted_content", "image_url"});

// The first place from `at` on that holds a quote, a backslash, or no printable ASCII.
std::size_t end_of_plain_text(std::string_view text, std::size_t at) {
  static_assert(std::endian::native == std::endian::little);
  constexpr std::uint64_t ones = 0x0101010101010101;
  for (std::uint64_t word = 0; at + sizeof word <= text.size(); at += sizeof word) {
    std::memcpy(&word, text.data() + at, sizeof word);
    // Each subtraction sets the top bit of the first byte that it is looking for.
    const std::uint64_t marks =
        word | (word - ones * ' ') | ((word ^ ones * '"') - ones) | ((word ^ ones * '\\') - ones);
    if (const std::uint64_t tops = marks & ones << 7; tops != 0)
      return at + static_cast<std::size_t>(std::countr_zero(tops)) / 8;
  }
  const auto is_plain = [](char c) { return c >= ' ' && (c & 0x80) == 0 && c != '"' && c != '\\'; };
  while (at < text.size() && is_plain(text[at])) ++at;
  return at;
}

// Of the escape that starts `text`, or 0 if JSON has no such one.
std::size_t escape_length(std::string_view text) {
  constexpr std::size_t unit_length = 6;
  switch (text.size() > 1 ? text[1] : '\0') {
    case '"':
    case '\\':
    case '/':
    case 'b':
    case 'f':
    case 'n':
    case 'r':
    case 't': return 2;
    case 'u':
      return text.size() >= unit_length && parse_number<unsigned>(text.substr(2, 4), 16)
                 ? unit_length
                 : 0;
    default: return 0;
  }
}

// The place of the quote that closes the string which opens at `open`, if it is well formed.
std::size_t closing_quote(std::string_view text, std::size_t open) {
  for (std::size_t at = open + 1; (at = end_of_plain_text(text, at)) < text.size();) {
    if (text[at] == '"') return at;
    const std::size_t length = text[at] == '\\'       ? escape_length(text.substr(at))
                               : is_control(text[at]) ? 0
                                                      : utf8_length(text.substr(at));
    if (length == 0) break;
    at += length;
  }
  return std::string_view::npos;
}

}  // namespace

std::string without_prose(std::string_view json) {
  std::string bare(json);
  std::string_view previous;  // The string before this one.
  for (std::size_t from = 0;;) {
    const std::size_t open = json.find('"', from);
    const std::size_t close = open < json.size() ? closing_quote(json, open) : open;
    if (close >= json.size()) return bare;  // What is malformed stays, for the parser to refuse.
    if (trim(json.substr(from, open - from)) == ":" &&
        std::ranges::count(prose_keys, previous) > 0) {
      std::memset(&bare[open + 1], ' ', close - open);
      bare[open + 1] = '"';
    }
    previous = json.substr(open + 1, close - open - 1);
    from = close + 1;
  }
}

}  // namespace egret::policy
