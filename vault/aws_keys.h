#pragma once

#include <string_view>

#include "base/result.h"
#include "vault/role.h"

namespace egret::vault {

// AWS keys from a text that holds them all: JSON as `credential_process`, `aws sts` or Vault's AWS
// engine gives it, or `profile`'s section of a credentials file.
Result<Grant> parse_aws_keys(std::string_view text, std::string_view profile);

// RFC 3339, as AWS and GitHub write a time of expiry.
std::optional<Moment> parse_expiry(std::string_view text);

}  // namespace egret::vault
