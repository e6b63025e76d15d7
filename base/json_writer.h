// Writes JSON objects straight into a string, with no tree in between.
#pragma once

#include <fmt/format.h>

#include <concepts>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace egret {

// Appends `text` as a JSON string that is valid UTF-8 and safe for one line of a terminal: control
// characters and bidirectional overrides are escaped, and a byte that is not UTF-8 becomes the
// four characters `\xNN`.
void append_json_string(std::string& out, std::string_view text);

// Appends one object to `out`, which must outlive the writer:
//
//   JsonWriter(line).text("name", name).open("size").number("bytes", 3).close().close();
class JsonWriter {
 public:
  explicit JsonWriter(std::string& out) : out_(out) { out_ += '{'; }

  JsonWriter& text(std::string_view name, std::string_view value);
  JsonWriter& texts(std::string_view name, std::span<const std::string> values);
  JsonWriter& boolean(std::string_view name, bool value);
  JsonWriter& null(std::string_view name);

  template <std::integral Number>
  JsonWriter& number(std::string_view name, Number value) {
    const fmt::format_int digits(value);
    return raw(name, {digits.data(), digits.size()});
  }

  // A member whose value is already JSON.
  JsonWriter& raw(std::string_view name, std::string_view json);

  // Starts a member that is an object. Members go into it until the matching close().
  JsonWriter& open(std::string_view name);

  // Ends the innermost open object. The last call ends the outermost.
  JsonWriter& close();

 private:
  std::string_view separator() { return {",", std::exchange(empty_, false) ? 0U : 1U}; }
  void key(std::string_view name);

  std::string& out_;
  bool empty_ = true;
};

}  // namespace egret
