#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "vault/credential.h"

namespace egret::vault {

// Fetches credentials' values for as long as a gateway lives. Once the vault has been opened it
// stays open, so that a new value can be read with nobody there to type the password.
class Sources {
 public:
  Sources(Path state_folder, PasswordSource password)
      : state_folder_(std::move(state_folder)), password_(std::move(password)) {}

  // For when the vault must be opened afresh, after it is rekeyed or replaced.
  void use_password(PasswordSource password) { password_ = std::move(password); }

  // Fetches every value and derives its phantom. A credential that has no usable value is an error,
  // unless `before` had it from the same source: then it keeps its phantoms and gets a fault.
  Result<std::vector<Credential>> load(const std::vector<CredentialSpec>& specs,
                                       std::string_view agent,
                                       std::span<const Credential> before = {});

  // The credentials whose values can be had without waiting, with no phantoms. Writes nothing.
  std::vector<Credential> at_hand(const std::vector<CredentialSpec>& specs);

  // The files in which a change may mean a new value.
  std::vector<Path> files_behind(const std::vector<CredentialSpec>& specs) const;

 private:
  void forget_unusable_vault();
  Result<Secret> fetch(const CredentialSpec& spec);
  Result<Secret> fetch_again(const Credential& earlier);
  Result<Secret> value_from_vault(const CredentialSpec& spec);

  Path state_folder_;
  PasswordSource password_;
  std::optional<Result<Store>> store_;  // Opened when a value is first wanted from it.
};

}  // namespace egret::vault
