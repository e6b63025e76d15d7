#pragma once

#include <functional>
#include <mutex>
#include <optional>

#include "vault/session_store.h"
#include "vault/store.h"

namespace egret::vault {

// The vault of a gateway, for any thread. It is opened when it is first wanted and then stays open,
// so that a new value can be read with nobody there to type the password.
class SharedVault {
 public:
  SharedVault(Path state_folder, PasswordSource password)
      : state_folder_(std::move(state_folder)), password_(std::move(password)) {}

  const Path& state_folder() const { return state_folder_; }

  // For opening it again, after it is rekeyed or replaced.
  void use_password(PasswordSource password);

  // Has the next call open it afresh, if it could not be opened or is no longer the same.
  void forget_if_unusable();

  // Nothing if there is no such entry, or no vault. A damaged entry is an error.
  Result<std::optional<Secret>> find(std::string_view name);

  Status put_all(const std::map<std::string, Secret>& values);

  // Held for a refresh of the entry `name`, against every other process and against a rekey.
  struct Turn {
    Fd vault;
    Fd entry;
  };
  Result<Turn> take_turn(std::string_view name);

 private:
  Result<Store*> opened();

  const Path state_folder_;
  std::mutex mutex_;
  PasswordSource password_;
  std::optional<Result<Store>> store_;
};

// The vault itself as the store of the credential `name`.
SessionStore sessions_in(std::shared_ptr<SharedVault> vault, std::string name);

// Held for a rekey. A refresh could not store its new token if the key changed under it.
Result<Fd> exclude_refreshes(const Path& state_folder);

}  // namespace egret::vault
