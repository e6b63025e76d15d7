// The form of a request that Signature Version 4 hashes.
#pragma once

#include <string>
#include <vector>

#include "proxy/aws/signature.h"

namespace egret::proxy::aws {

// The ways in which clients write a path for the service. They all name the same thing.
std::vector<std::string> canonical_paths(std::string_view path, const Signature& signature);

// The values of a header as it is sent, if it is.
std::optional<Secret> canonical_value(const Injection& request, std::string_view name);

// The SHA-256 of the canonical request, in hex.
std::string hash_request(const Injection& request, const Signature& signature,
                         std::string_view path, std::string_view payload);

}  // namespace egret::proxy::aws
