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

  // Ends the start: from now on nothing waits for a pipe, and no new value is taken from a file
  // that an agent may have put there. `password` opens the vault after it is rekeyed or replaced.
  using FileTest = std::function<bool(const Path&)>;
  void go_live(PasswordSource password, FileTest agent_may_have_written);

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
  Result<Secret> fetch(const CredentialSpec& spec, const Credential* earlier = nullptr);
  Result<Secret> value_from_file_while_live(const CredentialSpec& spec,
                                            const Credential* earlier) const;
  Result<Secret> value_from_vault(const CredentialSpec& spec);

  Path state_folder_;
  PasswordSource password_;
  FileTest agent_may_have_written_;     // Empty until go_live().
  std::optional<Result<Store>> store_;  // Opened when a value is first wanted from it.
};

}  // namespace egret::vault
