#include "config/spelling.h"

#include <algorithm>

#include "base/json_writer.h"
#include "base/text.h"
#include "config/node_data.h"

namespace egret::config {
namespace {

// `character` is one whole character of UTF-8, or a byte that is none.
std::uint32_t code_point_of(std::string_view character) {
  std::uint32_t code = static_cast<unsigned char>(character.front());
  if (character.size() > 1) code &= 0x7FU >> character.size();
  for (const char c : character.substr(1)) code = code << 6 | (static_cast<unsigned>(c) & 0x3FU);
  return code;
}

bool is_json_number(std::string_view text) {
  const auto skip = [&text](std::string_view one_of) {
    const bool is_there = !text.empty() && contains(one_of, text.substr(0, 1));
    text.remove_prefix(is_there ? 1 : 0);
    return is_there;
  };
  const auto skip_digits = [&skip] {
    bool any = false;
    while (skip("0123456789")) any = true;
    return any;
  };
  skip("-");
  if (!skip("0") && !skip_digits()) return false;
  if (skip(".") && !skip_digits()) return false;
  if (!skip("eE")) return text.empty();
  skip("+-");
  return skip_digits() && text.empty();
}

void append_scalar_as_json(std::string& out, const Node::Data& scalar) {
  const std::string& text = scalar.text;
  if (!scalar.quoted && (iequals(text, "true") || iequals(text, "false") || is_json_number(text))) {
    out += to_lower(text);
  } else if (!scalar.quoted && text == "~") {
    out += "null";
  } else {
    append_json_string(out, text);
  }
}

// NOLINTNEXTLINE(misc-no-recursion): a document's depth is limited.
void append_as_json(std::string& out, const Node& node) {
  if (node.is_scalar()) return append_scalar_as_json(out, node.data());
  if (!node.present()) return static_cast<void>(out += "null");
  std::string_view comma;
  out += node.is_list() ? '[' : '{';
  for (const Node& item : node.data().items) append_as_json(out += std::exchange(comma, ","), item);
  for (const Entry& entry : node.data().entries) {
    append_json_string(out += std::exchange(comma, ","), entry.name);
    append_as_json(out += ':', entry.value);
  }
  out += node.is_list() ? ']' : '}';
}

}  // namespace

std::string double_quoted(std::string_view text) {
  std::string quoted = "\"";
  while (!text.empty()) {
    const std::string_view character = text.substr(0, std::max<std::size_t>(utf8_length(text), 1));
    text.remove_prefix(character.size());
    const std::uint32_t code = code_point_of(character);
    if (code >= ' ' && code <= '~') {
      quoted.append(code == '"' || code == '\\' ? 1 : 0, '\\') += character;
    } else {
      quoted += code > 0xFFFF ? fmt::format("\\U{:08X}", code) : fmt::format("\\u{:04X}", code);
    }
  }
  return quoted + '"';
}

std::string quoted_if_needed(std::string_view text, bool in_brackets) {
  const auto is_safe = [in_brackets](char c) {
    return c >= ' ' && c <= '~' && (!in_brackets || !contains(",[]{}:?#'\"", {&c, 1}));
  };
  const bool plain = !text.empty() && (is_alnum(text.front()) || text.front() == '/') &&
                     !text.ends_with(':') && !text.ends_with(' ') && !contains(text, ": ") &&
                     !contains(text, " #") && !iequals(text, "null") &&
                     std::ranges::all_of(text, is_safe);
  return plain ? std::string(text) : double_quoted(text);
}

std::string as_json(const Node& node) {
  std::string json;
  append_as_json(json, node);
  return json;
}

}  // namespace egret::config
