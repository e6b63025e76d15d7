// PEM, OpenSSH and PGP private keys: as they are, in a JSON string, or percent-encoded.
#pragma once

#include <string>
#include <string_view>

namespace egret::proxy {

inline constexpr std::string_view private_key_kind = "private_key";

// `text` starts with `-----BEGIN`. 0 if no key does. All of an unfinished text that may be one.
std::size_t size_of_private_key(std::string_view text, bool finished);

std::string base64_of_private_key(std::string_view key);

}  // namespace egret::proxy
