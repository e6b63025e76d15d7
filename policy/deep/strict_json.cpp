#include "policy/deep/strict_json.h"

#include <boost/json/basic_parser_impl.hpp>
#include <boost/json/monotonic_resource.hpp>
#include <boost/json/value_stack.hpp>

#include <algorithm>

#include "base/text.h"

namespace egret::policy {
namespace {

namespace json = boost::json;

// Builds a value as Boost's own parser does, and counts what it was given.
class CountingBuilder {
 public:
  static constexpr std::size_t max_object_size = max_json_values;
  static constexpr std::size_t max_array_size = max_json_values;
  static constexpr std::size_t max_key_size = json::string::max_size();
  static constexpr std::size_t max_string_size = json::string::max_size();

  using Code = json::error_code;
  using Text = json::string_view;

  CountingBuilder() { stack_.reset(json::make_shared_resource<json::monotonic_resource>()); }

  Json release() { return stack_.release(); }
  std::size_t members() const { return members_; }

  static bool on_document_begin(Code& /*code*/) { return true; }
  static bool on_document_end(Code& /*code*/) { return true; }
  static bool on_object_begin(Code& /*code*/) { return true; }
  static bool on_array_begin(Code& /*code*/) { return true; }
  static bool on_number_part(Text /*text*/, Code& /*code*/) { return true; }
  static bool on_comment_part(Text /*text*/, Code& /*code*/) { return true; }
  static bool on_comment(Text /*text*/, Code& /*code*/) { return true; }

  bool on_object_end(std::size_t size, Code& code) {
    members_ += size;
    stack_.push_object(size);
    return count(code);
  }
  bool on_array_end(std::size_t size, Code& code) {
    stack_.push_array(size);
    return count(code);
  }
  bool on_key_part(Text text, std::size_t size, Code& code) {
    return on_string_part(text, size, code);
  }
  bool on_key(Text text, std::size_t /*size*/, Code& /*code*/) {
    stack_.push_key(text);
    return true;
  }
  bool on_string_part(Text text, std::size_t /*size*/, Code& /*code*/) {
    stack_.push_chars(text);
    return true;
  }
  bool on_string(Text text, std::size_t /*size*/, Code& code) {
    stack_.push_string(text);
    return count(code);
  }
  bool on_int64(std::int64_t number, Text /*text*/, Code& code) {
    stack_.push_int64(number);
    return count(code);
  }
  bool on_uint64(std::uint64_t number, Text /*text*/, Code& code) {
    stack_.push_uint64(number);
    return count(code);
  }
  bool on_double(double number, Text /*text*/, Code& code) {
    stack_.push_double(number);
    return count(code);
  }
  bool on_bool(bool truth, Code& code) {
    stack_.push_bool(truth);
    return count(code);
  }
  bool on_null(Code& code) {
    stack_.push_null();
    return count(code);
  }

 private:
  bool count(Code& code) {
    if (++values_ > max_json_values) code = json::error::array_too_large;
    return !code;
  }

  json::value_stack stack_;
  std::size_t values_ = 0;
  std::size_t members_ = 0;
};

std::size_t members_within(const Json& value) {
  std::size_t count = 0;
  if (const auto* object = value.if_object()) {
    for (const auto& member : *object) count += 1 + members_within(member.value());
  } else if (const auto* array = value.if_array()) {
    for (const Json& item : *array) count += members_within(item);
  }
  return count;
}

// The UTF-16 unit that `text` starts with an escape for, or 0.
unsigned escaped_unit(std::string_view text) {
  return text.starts_with("\\u") ? parse_number<unsigned>(text.substr(2, 4), 16).value_or(0) : 0;
}

std::string with_whole_surrogates(std::string_view text) {
  constexpr std::size_t escape_size = 6;
  std::string mended(text);
  for (auto at = text.find('\\'); at < text.size(); at = text.find('\\', at + 2)) {
    const unsigned unit = escaped_unit(text.substr(at));
    if (unit >> 11 != 0xD800 >> 11) continue;
    if (unit < 0xDC00 && escaped_unit(text.substr(at + escape_size)) >> 10 == 0xDC00 >> 10) {
      at += escape_size;
    } else {
      mended.replace(at, escape_size, "\\ufffd");
    }
  }
  return mended;
}

Result<Json> parse_json_once(std::string_view text, json::error_code& code) {
  json::parse_options options;
  options.max_depth = max_json_depth;
  json::basic_parser<CountingBuilder> parser(options);
  const std::size_t read = parser.write_some(false, text.data(), text.size(), code);
  if (code == json::error::too_deep)
    return error("its JSON is nested more than {} deep", max_json_depth);
  if (code == json::error::array_too_large || code == json::error::object_too_large)
    return error("its JSON has more than {} values", max_json_values);
  if (code || read < text.size()) return error("its JSON is malformed at byte {}", read);
  Json value = parser.handler().release();
  // An object keeps one member of each name.
  if (members_within(value) != parser.handler().members())
    return error("its JSON has duplicate keys");
  return value;
}

// Servers that are made from protocol buffers take `forcePush` for `force_push`. A leading `_`
// makes another name everywhere.
std::string joined_key(std::string_view key) {
  std::string word = folded_key(key);
  const auto start =
      static_cast<std::ptrdiff_t>(std::min(word.find_first_not_of('_'), word.size()));
  word.erase(std::remove(word.begin() + start, word.end(), '_'), word.end());
  return word;
}

}  // namespace

Result<Json> parse_strict_json(std::string_view text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  json::error_code code;
  auto value = parse_json_once(text, code);
  if (value || code.category() != json::make_error_code(json::error::syntax).category() ||
      !contains(text, "\\u")) {
    return value;
  }
  code.clear();
  return parse_json_once(with_whole_surrogates(text), code);
}

std::string folded_key(std::string_view key) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 5> foldings{{
      {"\xC5\xBF", "s"},      // Long s.
      {"\xE2\x84\xAA", "k"},  // Kelvin.
      {"\xC4\xB1", "i"},      // Dotless i,
      {"\xC4\xB0", "i"},      // and a capital with a dot.
      {"\xEF\xBF\xBD", ""},
  }};
  std::string folded = to_lower(key.substr(0, key.find('\0')));
  if (std::ranges::all_of(folded, [](char c) { return (c & 0x80) == 0; })) return folded;
  std::string plain;
  for (std::string_view rest = folded; !rest.empty();) {
    const auto* found = std::ranges::find_if(
        foldings, [rest](const auto& folding) { return rest.starts_with(folding.first); });
    plain += found != foldings.end() ? found->second : rest.substr(0, 1);
    rest.remove_prefix(found != foldings.end() ? found->first.size() : 1);
  }
  return plain;
}

Result<const Json*> strict_member(const Json& value, std::string_view name) {
  const Json* found = nullptr;
  if (!value.is_object()) return found;
  const std::string wanted = joined_key(name);
  for (const auto& member : value.get_object()) {
    const std::string_view key = member.key();
    if (key == name) {
      found = &member.value();
    } else if (key.size() >= wanted.size() && joined_key(key) == wanted) {
      return error(R"(its JSON has a key that a server might take for "{}")", name);
    }
  }
  return found;
}

}  // namespace egret::policy
