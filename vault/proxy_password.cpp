#include "vault/proxy_password.h"

#include "base/crypto.h"
#include "vault/phantom.h"

namespace egret::vault {

Result<std::string> proxy_password(const Path& state_folder, std::string_view agent) {
  constexpr std::size_t digits = 32;
  EGRET_ASSIGN(const Secret key, load_phantom_key(state_folder));
  return hmac_sha256(key, fmt::format("egret proxy password 1,{}", agent)).hex().substr(0, digits);
}

}  // namespace egret::vault
