#pragma once

#include <string>
#include <string_view>

#include "base/file.h"

namespace egret::vault {

// What an agent proves itself with to `serve`, beside its name: 32 hex digits, derived from the
// state folder's key and that name. The agent holds it, and it is of no use at any origin.
std::string proxy_password(const Secret& key, std::string_view agent);

}  // namespace egret::vault
