// The stand-ins that an agent holds in place of its credentials.
#pragma once

#include <span>
#include <string_view>

#include "base/file.h"
#include "base/secret.h"
#include "vault/credential.h"

namespace egret::vault {

// The state folder's phantom key, made on first use. Safe against a rival process.
Result<Secret> load_phantom_key(const Path& state_folder);

// Sets each credential's phantom, from the key, the agent, the credential's name and the shape of
// its value. No phantom is a real value, or is found inside another phantom or the name of an auth
// scheme. The credentials' order does not matter. Fails only if values of a byte or two use up
// their alphabet.
Status assign_phantoms(std::span<Credential> credentials, const Secret& key,
                       std::string_view agent);

// A minted credential's real tokens come and go, in any shape. Its phantoms are all the words that
// end in the same this many characters as its first one.
inline constexpr std::size_t phantom_core_size = 16;

// A word with the length and the well-known prefix of `value` that ends as `phantom` does. That is
// `phantom` itself, if it will do.
std::string fit_phantom(std::string_view phantom, std::string_view value);

// A JSON Web Token with these claims, whose signature ends as `phantom` does.
std::string phantom_jwt(std::string_view phantom, std::string_view claims);

}  // namespace egret::vault
