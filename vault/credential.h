#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"
#include "base/secret.h"
#include "config/node.h"
#include "policy/rule_set.h"
#include "vault/store.h"

namespace egret::vault {

// Where a credential's value comes from.
struct Source {
  enum class Kind { vault, env, file };
  Kind kind = Kind::vault;
  std::string name;  // The vault entry, the variable, or the file's absolute path.

  std::string text() const;  // vault, env:NAME or file:PATH
};

// One entry of the policy's `credentials` section. Holds no secret.
struct CredentialSpec {
  std::string name;
  std::string preset;  // The service that it is for, if the policy says.
  policy::RuleSet hosts{policy::Effect::grant};
  Source source;
  std::vector<std::string> headers;  // Where the phantom is swapped. Lower case.
};

// Reads the `credentials` section. No error quotes text that may be a secret.
Result<std::vector<CredentialSpec>> read_credentials(const config::Node& node);

// `Authorization`, `X-Api-Key` and the other headers that carry credentials, in any letter case.
bool is_auth_header(std::string_view name);

// A credential that is ready for a run.
struct Credential {
  CredentialSpec spec;
  Secret value;  // Fit for a header: not empty, and without control characters.
  std::string phantom;

  // Those that it had before its value changed shape. Clients that are running still hold them.
  std::vector<std::string> former_phantoms;

  // Set if its source failed after the start. The value is then empty.
  std::optional<Error> fault;
};

std::size_t count_faults(std::span<const Credential> credentials);

// Null if there is none.
const Credential* credential_named(std::span<const Credential> credentials, std::string_view name);

// Fetches every value and derives its phantom. Fails if any credential has no usable value.
// `password` is asked at most once, and only if a credential's source is the vault.
Result<std::vector<Credential>> load_credentials(const std::vector<CredentialSpec>& specs,
                                                 const Path& state_folder, std::string_view agent,
                                                 const PasswordSource& password);

// The credentials whose values can be had without waiting, with no phantoms. Writes nothing.
std::vector<Credential> credentials_at_hand(const std::vector<CredentialSpec>& specs,
                                            const Path& state_folder,
                                            const PasswordSource& password);

}  // namespace egret::vault
