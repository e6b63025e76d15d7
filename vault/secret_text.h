// Values and passwords, from the bytes that people pipe, export or save.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "base/secret.h"

namespace egret::vault {

// The limit on a value or a password, as it is given.
inline constexpr std::size_t max_secret_size = std::size_t{64} * 1024;

// A value shorter than this may be part of an innocent word or number, so it is not searched for.
inline constexpr std::size_t min_distinctive_size = 16;

// `bytes` without a byte-order mark, and as UTF-8 if the mark said UTF-16.
Secret decode_text(std::string_view bytes);

// A value or a password: `bytes` decoded, less the blanks and line ends around them, and checked.
// An error begins with `what`, and holds nothing of the bytes.
Result<Secret> parse_value(std::string_view bytes, std::string_view what);

// The same, but a PEM key or a JSON object may have many lines.
Result<Secret> parse_value_or_document(std::string_view bytes, std::string_view what);

// Succeeds if `value` can be sent in a header: it is not empty and has no control character.
Status check_value(const Secret& value, std::string_view what);

// What the operator should know about a usable value: that it is short, or that something was
// probably pasted along with it. None holds any of the value.
std::vector<std::string> doubts_about(const Secret& value, std::string_view name);

}  // namespace egret::vault
