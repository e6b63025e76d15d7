#pragma once

#include <memory>
#include <optional>

#include "fleet/key.h"

namespace egret::cli {

// What phantoms, tokens, proxy passwords and certificates come from: a fleet's key file, or else
// the state folder's own keys, which are made on first use. Cheap to copy.
class Keyring {
 public:
  explicit Keyring(Path state_folder) : state_folder_(std::move(state_folder)) {}
  static Result<Keyring> open(Path state_folder, const std::optional<Path>& key_file);

  Result<Secret> root_key() const;
  Result<tls::Authority> authority() const;
  Result<std::string> proxy_password(std::string_view agent) const;

  // Null unless they are a fleet's.
  const std::shared_ptr<const fleet::Key>& fleet_key() const { return fleet_key_; }

 private:
  Path state_folder_;
  std::shared_ptr<const fleet::Key> fleet_key_;
};

}  // namespace egret::cli
