// Telling the ids in a path from its words.
#pragma once

#include <string>
#include <string_view>

namespace egret::policy {

// The `.tgz` or the `:cancel` that ends a segment, or nothing.
std::string_view ending_of(std::string_view segment);

// The segment with `*` for its id, if it has one: a number, a date, a UUID, a hash, a version or a
// long random word. Its ending stays, and so does the name before a version: `pad-*.tgz`.
std::string without_id(std::string_view segment);

// The same for each segment of a path. For display: nothing is escaped.
std::string without_ids(std::string_view path);

}  // namespace egret::policy
