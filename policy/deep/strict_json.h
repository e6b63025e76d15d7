// JSON that is read only if every parser would read it alike. No error quotes the text.
#pragma once

#include <boost/json/value.hpp>

#include <string>
#include <string_view>

#include "base/result.h"

namespace egret::policy {

using Json = boost::json::value;

inline constexpr std::size_t max_json_depth = 200;
inline constexpr std::size_t max_json_values = 1'000'000;

// One value, in UTF-8, with no key twice in an object. Half a surrogate pair, which JavaScript
// writes where it has cut a string, reads as U+FFFD.
Result<Json> parse_strict_json(std::string_view text);

// What a lenient server might take a key for: Go ignores letter case, C ends a string at NUL, and
// some parsers drop half a surrogate pair.
std::string folded_key(std::string_view key);

// The member of that very name, or null if there is none or `value` is no object. An error if a
// server might take another member for it.
Result<const Json*> strict_member(const Json& value, std::string_view name);

}  // namespace egret::policy
