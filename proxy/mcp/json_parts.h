// Finds the parts of a JSON text where they lie, so that what is kept of it is kept exactly. Only
// brackets, strings and separators are checked: whoever acts on a value must parse it too.
#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace egret::proxy::mcp {

struct JsonPart {
  std::string key;  // Decoded. Empty for an item of an array.
  std::string_view value;
};

// Visits each member of an object, or each item of an array, for as long as it looks like one.
// Returns whether all of `text` did.
bool each_part(std::string_view text, const std::function<void(const JsonPart&)>& visit);

// Visits the message that `text` is, or each of its batch.
bool each_message(std::string_view text, const std::function<void(std::string_view)>& visit);

// The value of an object's first member of that name. Empty if there is none.
std::string_view member_named(std::string_view object, std::string_view name);

// Without the white space around it, or a byte order mark.
std::string_view bare_json(std::string_view text);

}  // namespace egret::proxy::mcp
