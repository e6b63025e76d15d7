#include "vault/proxy_password.h"

#include "base/crypto.h"

namespace egret::vault {

std::string proxy_password(const Secret& key, std::string_view agent) {
  constexpr std::size_t digits = 32;
  return hmac_sha256(key, fmt::format("egret proxy password 1,{}", agent)).hex().substr(0, digits);
}

}  // namespace egret::vault
