#include "proxy/mcp/json_parts.h"

#include "base/text.h"
#include "policy/deep/strict_json.h"

namespace egret::proxy::mcp {
namespace {

// These give the length of what `text` starts with, or 0 if it does not end.
std::size_t string_length(std::string_view text) {
  for (std::size_t at = 1; at < text.size(); ++at) {
    if (text[at] == '"') return at + 1;
    if (text[at] == '\\') ++at;
  }
  return 0;
}

std::size_t value_length(std::string_view text) {
  if (text.starts_with('"')) return string_length(text);
  if (!text.starts_with('{') && !text.starts_with('['))
    return std::min(text.find_first_of(",:\"[]{} \t\r\n"), text.size());
  std::size_t depth = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '{' || c == '[') ++depth;
    if ((c == '}' || c == ']') && --depth == 0) return at + 1;
    if (c != '"') continue;
    const std::size_t length = string_length(text.substr(at));
    if (length == 0) break;
    at += length - 1;
  }
  return 0;
}

// Each takes from the front of `rest`, with the white space that follows.
std::string_view take_bytes(std::string_view& rest, std::size_t length) {
  const std::string_view taken = rest.substr(0, length);
  rest.remove_prefix(std::min(rest.find_first_not_of(" \t\r\n", length), rest.size()));
  return taken;
}

bool take_mark(std::string_view& rest, char mark) {
  return rest.starts_with(mark) && !take_bytes(rest, 1).empty();
}

bool take_key(std::string_view& rest, std::string& key) {
  const std::string_view quoted = take_bytes(rest, rest.starts_with('"') ? string_length(rest) : 0);
  if (quoted.empty()) return false;
  key = quoted.substr(1, quoted.size() - 2);
  if (contains(key, "\\")) {
    const auto decoded = policy::parse_strict_json(quoted);
    if (!decoded) return false;
    key = decoded->get_string();
  }
  return take_mark(rest, ':');
}

}  // namespace

std::string_view bare_json(std::string_view text) {
  return trim(text.starts_with("\xEF\xBB\xBF") ? text.substr(3) : text);
}

bool each_part(std::string_view text, const std::function<void(const JsonPart&)>& visit) {
  const bool is_object = take_mark(text, '{');
  if (!is_object && !take_mark(text, '[')) return false;
  const char end = is_object ? '}' : ']';
  if (take_mark(text, end)) return text.empty();
  do {
    JsonPart part;
    if (is_object && !take_key(text, part.key)) return false;
    part.value = take_bytes(text, value_length(text));
    if (part.value.empty()) return false;
    visit(part);
  } while (take_mark(text, ','));
  return take_mark(text, end) && text.empty();
}

bool each_message(std::string_view text, const std::function<void(std::string_view)>& visit) {
  text = bare_json(text);
  if (text.starts_with('['))
    return each_part(text, [&visit](const JsonPart& item) { visit(item.value); });
  visit(text);
  return true;
}

std::string_view member_named(std::string_view object, std::string_view name) {
  std::string_view found;
  each_part(object, [&](const JsonPart& member) {
    if (found.empty() && member.key == name) found = member.value;
  });
  return found;
}

}  // namespace egret::proxy::mcp
