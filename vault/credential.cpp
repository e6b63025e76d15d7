#include "vault/credential.h"

#include <algorithm>

namespace egret::vault {

std::string_view Credential::value_of(Role role) const {
  if (role == Role::main) return value.reveal();
  return parts.contains(role) ? parts.at(role).value.reveal() : std::string_view();
}

std::string_view Credential::phantom_of(Role role) const {
  if (role == Role::main) return phantom;
  return parts.contains(role) ? parts.at(role).phantom : std::string_view();
}

std::vector<Role> Credential::roles() const {
  std::vector<Role> all{Role::main};
  for (const auto& [role, part] : parts) {
    if (!part.phantom.empty()) all.push_back(role);
  }
  return all;
}

bool Credential::has_same_values(const Credential& other) const {
  const auto agrees = [&](const auto& part) {
    return value_of(part.first) == other.value_of(part.first);
  };
  return value.reveal() == other.value.reveal() && std::ranges::all_of(parts, agrees) &&
         std::ranges::all_of(other.parts, agrees);
}

std::size_t count_faults(std::span<const Credential> credentials) {
  const auto has_fault = [](const Credential& credential) { return credential.fault.has_value(); };
  return static_cast<std::size_t>(std::ranges::count_if(credentials, has_fault));
}

const Credential* credential_named(std::span<const Credential> credentials, std::string_view name) {
  const auto found = std::ranges::find(credentials, name, [](const Credential& credential) {
    return std::string_view(credential.spec.name);
  });
  return found == credentials.end() ? nullptr : &*found;
}

}  // namespace egret::vault
