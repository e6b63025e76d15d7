// Nearly all of a call to a model is prose that no rule reads, and unescaping it is most of the
// cost of parsing the call.
#pragma once

#include <string>
#include <string_view>

namespace egret::policy {

// `json` with each well-formed string under a key such as `text` or `content` made empty, and
// padded with spaces. It is valid JSON only if `json` is, and every other byte keeps its place.
std::string without_prose(std::string_view json);

}  // namespace egret::policy
