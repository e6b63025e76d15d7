#include "cli/open_vault.h"

#include "base/environment.h"
#include "cli/password.h"

namespace egret::cli {

Result<std::optional<vault::Store>> open_existing_vault(bool even_if_unlocked) {
  using vault::Store;
  EGRET_ASSIGN(const Path named, state_folder());
  if (!Store::exists(named)) return std::optional<Store>();
  EGRET_ASSIGN(const Path folder, open_state_folder());
  EGRET_ASSIGN(Store store, even_if_unlocked ? Store::open(folder, vault_password)
                                             : Store::open_unlocked(folder, vault_password));
  return std::optional(std::move(store));
}

Result<vault::Store> open_or_create_vault() {
  EGRET_ASSIGN(auto existing, open_existing_vault());
  if (existing) return std::move(*existing);
  EGRET_ASSIGN(const Secret password, first_vault_password());
  EGRET_ASSIGN(const Path folder, open_state_folder());
  return vault::Store::create(folder, password);
}

Status make_vault_if_absent() {
  EGRET_ASSIGN(const Path folder, state_folder());
  if (!vault::Store::exists(folder)) EGRET_TRY(open_or_create_vault());
  return {};
}

}  // namespace egret::cli
