#include "base/json_writer.h"

#include <iterator>

#include "base/byte_class.h"
#include "base/text.h"

namespace egret {
namespace {

using namespace std::string_view_literals;

// Makes room once. In line, the sizes of the literals among `texts` are known.
[[gnu::always_inline]] inline void append_all(std::string& out, auto... texts) {
  std::size_t at = out.size();
  out.resize(at + (texts.size() + ...));
  ((at += texts.copy(out.data() + at, texts.size())), ...);
}

constexpr ByteClass plain_in_json([](char c) {
  return c >= ' ' && c <= '~' && c != '"' && c != '\\';
});

bool is_plain_in_json(std::string_view text) {
  return plain_in_json.end_of_run(text) == text.size();
}

unsigned code_point_of(std::string_view character) {
  const auto lead = static_cast<unsigned char>(character[0]);
  if (character.size() == 1) return lead;
  unsigned point = lead & (0x7FU >> character.size());
  for (const char c : character.substr(1)) point = point << 6 | (static_cast<unsigned>(c) & 0x3F);
  return point;
}

// Controls, and the characters that reorder or break a line of text.
bool needs_json_escape(unsigned point) {
  return point < 0xA0 || point == 0x200E || point == 0x200F ||
         (point >= 0x2028 && point <= 0x202E) || (point >= 0x2066 && point <= 0x2069);
}

// Appends the character that starts `text`, which is not plain, and returns its length.
std::size_t append_json_special(std::string& out, std::string_view text) {
  const std::size_t length = utf8_length(text);
  if (length == 0) {
    fmt::format_to(std::back_inserter(out), R"(\\x{:02x})", static_cast<unsigned char>(text[0]));
    return 1;
  }
  const unsigned point = code_point_of(text.substr(0, length));
  switch (point) {
    case '"': out += R"(\")"; break;
    case '\\': out += R"(\\)"; break;
    case '\n': out += R"(\n)"; break;
    case '\r': out += R"(\r)"; break;
    case '\t': out += R"(\t)"; break;
    default:
      if (needs_json_escape(point)) {
        fmt::format_to(std::back_inserter(out), "\\u{:04x}", point);
      } else {
        out += text.substr(0, length);
      }
  }
  return length;
}

}  // namespace

void append_json_string(std::string& out, std::string_view text) {
  out += '"';
  while (!text.empty()) {
    const std::size_t plain = plain_in_json.end_of_run(text);
    out.append(text.data(), plain);
    text.remove_prefix(plain);
    if (!text.empty()) text.remove_prefix(append_json_special(out, text));
  }
  out += '"';
}

JsonWriter& JsonWriter::text(std::string_view name, std::string_view value) {
  if (is_plain_in_json(name) && is_plain_in_json(value)) {
    append_all(out_, separator(), "\""sv, name, R"(":")"sv, value, "\""sv);
  } else {
    key(name);
    append_json_string(out_, value);
  }
  return *this;
}

JsonWriter& JsonWriter::texts(std::string_view name, std::span<const std::string> values) {
  key(name);
  out_ += '[';
  for (const auto& value : values) {
    if (&value != values.data()) out_ += ',';
    append_json_string(out_, value);
  }
  out_ += ']';
  return *this;
}

JsonWriter& JsonWriter::boolean(std::string_view name, bool value) {
  return raw(name, value ? "true" : "false");
}

JsonWriter& JsonWriter::null(std::string_view name) { return raw(name, "null"); }

JsonWriter& JsonWriter::raw(std::string_view name, std::string_view json) {
  if (is_plain_in_json(name)) {
    append_all(out_, separator(), "\""sv, name, R"(":)"sv, json);
  } else {
    key(name);
    out_ += json;
  }
  return *this;
}

JsonWriter& JsonWriter::open(std::string_view name) {
  raw(name, "{");
  empty_ = true;
  return *this;
}

JsonWriter& JsonWriter::close() {
  out_ += '}';
  empty_ = false;
  return *this;
}

void JsonWriter::key(std::string_view name) {
  out_ += separator();
  append_json_string(out_, name);
  out_ += ':';
}

}  // namespace egret
