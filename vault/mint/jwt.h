#pragma once

#include <optional>

#include "base/result.h"
#include "config/json.h"

namespace egret::vault {

// Succeeds for an unencrypted RSA key in PEM, also one whose line ends are written as `\n`.
Status check_rsa_key(std::string_view pem);

// A JSON Web Token, signed with RS256.
Result<Secret> sign_jwt(const config::JsonObject& claims, std::string_view pem,
                        std::string_view key_id = {});

// Nothing unless `token` has the form of one. Its signature is not looked at.
std::optional<config::JsonObject> claims_of_jwt(std::string_view token);

}  // namespace egret::vault
