#include "cli/keyring.h"

#include "vault/phantom.h"
#include "vault/proxy_password.h"

namespace egret::cli {

Result<Keyring> Keyring::open(Path state_folder, const std::optional<Path>& key_file) {
  Keyring keys(std::move(state_folder));
  if (!key_file) return keys;
  EGRET_ASSIGN(fleet::Key key, fleet::Key::load(*key_file));
  keys.fleet_key_ = std::make_shared<const fleet::Key>(std::move(key));
  return keys;
}

Result<Secret> Keyring::root_key() const {
  if (fleet_key_) return Secret::locked(fleet_key_->root().reveal());
  return vault::load_phantom_key(state_folder_);
}

Result<tls::Authority> Keyring::authority() const {
  return fleet_key_ ? fleet_key_->authority() : tls::Authority::open(state_folder_);
}

Result<std::string> Keyring::proxy_password(std::string_view agent) const {
  EGRET_ASSIGN(const Secret key, root_key());
  return vault::proxy_password(key, agent);
}

}  // namespace egret::cli
