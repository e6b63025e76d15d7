#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/secret.h"
#include "vault/spec.h"

namespace egret::vault {

class Lease;
class Login;
class TokenBook;

// A credential that is ready for a run.
struct Credential {
  struct Part {
    Secret value;  // Empty if the real one is minted, or there is none.
    std::string phantom;
  };

  CredentialSpec spec;
  Secret value;  // Fit for a header. Empty if it is minted.
  std::string phantom;

  // Those that it had before its value changed shape. Clients that are running still hold them.
  std::vector<std::string> former_phantoms;

  // Set if its source failed after the start. It then has no values.
  std::optional<Error> fault;

  std::map<Role, Part> parts;  // Its secrets other than the main one.

  std::shared_ptr<Lease> lease;  // If set, the values for a request come from here.
  std::shared_ptr<Login> login;  // Set if the agent may log in, and so replace it.
  std::shared_ptr<const TokenBook> tokens;
  bool revoked = false;  // For this run.

  // Each is empty if there is none.
  std::string_view value_of(Role role) const;
  std::string_view phantom_of(Role role) const;

  // The roles that have a phantom.
  std::vector<Role> roles() const;

  bool has_same_values(const Credential& other) const;
};

std::size_t count_faults(std::span<const Credential> credentials);

// Null if there is none.
const Credential* credential_named(std::span<const Credential> credentials, std::string_view name);

}  // namespace egret::vault
