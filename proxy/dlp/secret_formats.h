// Private keys, and the tokens of well-known services. docs/dlp.md lists the kinds.
#pragma once

#include <string>

#include "proxy/dlp/span.h"

namespace egret::proxy {

// `finished` says that no more text follows.
Spans find_secrets(std::string_view text, bool finished);

std::vector<std::string_view> kinds_of_secret();

// What a fingerprint is taken of: a token itself, or a private key's base64 on one line.
std::string essence_of_secret(std::string_view kind, std::string_view text);

}  // namespace egret::proxy
