// The encrypted store: `vault.db` in the state folder. docs/vault.md describes the format.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"
#include "base/secret.h"
#include "vault/database.h"

namespace egret::vault {

using PasswordSource = std::function<Result<Secret>()>;

// An unlocked vault, for one thread. Any number of processes may use the file at once: each call
// is one transaction, and one that fails has changed nothing. Values are any bytes.
class Store {
 public:
  struct Entry {
    std::string name;
    std::string updated;          // RFC 3339, UTC.
    std::optional<Secret> value;  // Nothing if the entry is damaged.
  };

  static Path file_in(const Path& state_folder);

  // False only if the vault is certainly absent. Any other trouble is for open() to report.
  static bool exists(const Path& state_folder);

  // Asks for the password only once the file is known to be sound.
  static Result<Store> open(const Path& state_folder, const PasswordSource& password);

  // The same, but `egret vault unlock` may have left the key, and then no password is asked for.
  static Result<Store> open_unlocked(const Path& state_folder, const PasswordSource& password);

  // Makes an empty vault, whole or not at all. If there is one by then, opens that instead.
  static Result<Store> create(const Path& state_folder, const Secret& password);

  // Whether the file is still the vault, and this key still its key.
  bool is_current();

  const Secret& key() const { return key_; }

  // Every entry, in order of name.
  Result<std::vector<Entry>> entries();
  Result<std::optional<Entry>> find(std::string_view name);

  // Both return whether there was an entry of that name.
  Result<bool> put(std::string_view name, const Secret& value);
  Result<bool> remove(std::string_view name);

  // All of them, or none.
  Status put_all(const std::map<std::string, Secret>& values);

  // Encrypts every entry afresh under a new password. Fails if any is damaged. Every other Store
  // that is open on the file refuses all calls from then on.
  Status rekey(const Secret& password);

 private:
  Store(Database database, const Secret& key, std::string salt);

  static Result<Store> open(const Path& state_folder, const PasswordSource& password,
                            std::optional<Secret> likely_key);

  // A transaction in which `key_` is still the vault's key.
  Status while_current(Database::Access access, const std::function<Status()>& work);

  Database database_;
  Secret key_;
  std::string salt_;
};

// The entry that holds what the last refresh of `name` gave. No command can make one of this name.
inline constexpr std::string_view session_suffix = ".session";
inline std::string session_entry(std::string_view name) {
  return std::string(name).append(session_suffix);
}

// What to tell the operator about an entry that has no value.
Error damaged_entry(std::string_view name);

}  // namespace egret::vault
