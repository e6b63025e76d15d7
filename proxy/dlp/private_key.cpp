#include "proxy/dlp/private_key.h"

#include "base/text.h"

namespace egret::proxy {
namespace {

constexpr std::string_view pem_dashes = "-----";
constexpr std::size_t longest_key = 16384;
constexpr std::size_t longest_pem_label = 64;

// Its lines have 64 or 70 characters. Code that merely knows the label has no such line after it,
// and the only other text that a key has before one is a few headers.
constexpr std::size_t shortest_key_line = 40;
constexpr std::size_t longest_gap = 200;

// Takes one character off `text`, or what an escape there stands for. A line's end is a space.
char take_unescaped(std::string_view& text) {
  char c = text.front();
  std::size_t width = 1;
  if (c == '\\' && text.size() > 1) {
    width = 2;
    c = text[1] == '/' ? '/' : ' ';
  }
  const bool is_percent = c == '%' && text.size() > 2;
  const bool is_unicode = text.starts_with("\\u00") && text.size() > 5;
  if (is_percent || is_unicode) {
    if (const auto byte = parse_number<unsigned char>(text.substr(is_percent ? 1 : 4, 2), 16)) {
      width = is_percent ? 3 : 6;
      c = static_cast<char>(*byte);
    }
  }
  text.remove_prefix(width);
  return c;
}

bool is_in_base64(char c) { return is_alnum(c) || c == '+' || c == '/' || c == '='; }

}  // namespace

std::size_t size_of_private_key(std::string_view text, bool finished) {
  const std::size_t label_end =
      text.substr(0, longest_pem_label).find(pem_dashes, pem_dashes.size());
  if (label_end == std::string_view::npos)
    return !finished && text.size() < longest_pem_label ? text.size() : 0;
  if (!contains(text.substr(0, label_end), "PRIVATE")) return 0;

  std::string_view rest = text.substr(label_end + pem_dashes.size());
  const auto position = [&] { return text.size() - rest.size(); };
  std::size_t run = 0;
  bool has_line = false;
  std::size_t end_of_data = position();
  while (!rest.empty() && !rest.starts_with(pem_dashes) && position() < longest_key) {
    run = is_in_base64(take_unescaped(rest)) ? run + 1 : 0;
    has_line = has_line || run == shortest_key_line;
    if (run >= shortest_key_line) end_of_data = position();
    if (position() - end_of_data > longest_gap + shortest_key_line)
      return has_line ? end_of_data : 0;
  }
  if (rest.empty() && !finished) return text.size();
  return has_line ? position() : 0;
}

std::string base64_of_private_key(std::string_view key) {
  key.remove_prefix(
      std::min(key.find(pem_dashes, pem_dashes.size()) + pem_dashes.size(), key.size()));
  std::string letters;
  while (!key.empty()) {
    if (const char c = take_unescaped(key); is_in_base64(c)) letters += c;
  }
  return letters;
}

}  // namespace egret::proxy
