// Hex, base64 and percent-encoding.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/secret.h"

namespace egret {

// Lower case.
std::string to_hex(std::string_view bytes);
std::optional<std::string> from_hex(std::string_view hex);

// The standard alphabet, with padding.
std::string to_base64(std::string_view bytes);
Secret to_base64(const Secret& bytes);

// Takes the standard alphabet, with or without padding, and nothing else.
std::optional<std::string> from_base64(std::string_view text);

// The URL-safe alphabet, without padding. Only the one spelling of any bytes is taken.
std::string to_base64url(std::string_view bytes);
std::optional<std::string> from_base64url(std::string_view text);

// Decodes each `%XX` once. A `%` that starts no escape stays as it is.
std::string percent_decode(std::string_view text);

// Escapes everything but letters, digits and `-._~`.
std::string percent_encode(std::string_view bytes);

// The same into a secret, but what is among `kept` stays as it is.
void append_percent_encoded(Secret& out, std::string_view bytes, std::string_view kept = {});

// As percent_decode(), and `+` is a space.
std::string form_decode(std::string_view text);

}  // namespace egret
