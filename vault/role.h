#pragma once

#include <chrono>
#include <map>
#include <string_view>

#include "base/secret.h"

namespace egret::vault {

// Which of a credential's secrets something is. The numbers are part of how phantoms are derived.
enum class Role {
  main = 0,  // The key or token that requests carry. For AWS, the secret access key.
  key_id = 1,
  session_token = 2,
  refresh_token = 3,
  id_token = 4,
  client_secret = 5,
  private_key = 6,
};

using Moment = std::chrono::sys_seconds;

inline Moment moment_now() {
  return std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
}

// A credential's secrets at one time.
struct Grant {
  std::map<Role, Secret> values;
  Moment expires = Moment::max();
  Secret details;  // A token endpoint's whole answer, as JSON.

  // Empty if it has none.
  std::string_view operator[](Role role) const {
    const auto found = values.find(role);
    return found == values.end() ? std::string_view() : found->second.reveal();
  }
  void set(Role role, std::string_view value) {
    if (!value.empty()) values[role] = Secret::locked(value);
  }
};

}  // namespace egret::vault
