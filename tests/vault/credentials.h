#pragma once

#include <string>
#include <string_view>

#include "vault/credential.h"
#include "vault/store.h"

namespace egret::vault {

inline Credential made_up_credential(std::string name, std::string_view value) {
  return {{.name = std::move(name)}, Secret(value), ""};
}

inline PasswordSource password_of(std::string text) {
  return [text = std::move(text)]() -> Result<Secret> { return Secret(text); };
}

}  // namespace egret::vault
