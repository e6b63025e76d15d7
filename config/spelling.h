// Writing text as YAML, and YAML as JSON.
#pragma once

#include <string>
#include <string_view>

#include "config/node.h"

namespace egret::config {

// One YAML scalar on one line, in printable ASCII, that reads as `text`, which is UTF-8.
std::string double_quoted(std::string_view text);

// The same, but bare if that is safe as a value in a block, or with `in_brackets` in a list there.
std::string quoted_if_needed(std::string_view text, bool in_brackets = false);

// A bare scalar that JSON takes for a number, `true`, `false` or `null` is one, and `~` is null.
// Every other scalar is a string.
std::string as_json(const Node& node);

}  // namespace egret::config
