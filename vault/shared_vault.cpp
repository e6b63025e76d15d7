#include "vault/shared_vault.h"

#include <fcntl.h>
#include <sys/file.h>

#include <chrono>
#include <thread>

namespace egret::vault {
namespace {

// The holder may be suspended, so this does not wait for ever.
Result<Fd> take_vault_lock(const Path& state_folder, std::string_view name, int kind) {
  constexpr std::chrono::seconds patience{45};
  const Path folder = state_folder / "locks";
  EGRET_TRY(make_private_folder(folder));
  EGRET_ASSIGN(Fd file, open_file(folder / name, O_RDWR | O_CREAT));
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (::flock(file.get(), kind | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK) return system_error("cannot lock the vault");
    if (std::chrono::steady_clock::now() > deadline) {
      return error("another egret has been refreshing a token for {} seconds; is it suspended?",
                   patience.count());
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return file;
}

constexpr std::string_view whole_vault_lock = "vault.lock";

class VaultTurn final : public SessionTurn {
 public:
  VaultTurn(std::shared_ptr<SharedVault> vault, SharedVault::Turn turn)
      : vault_(std::move(vault)), turn_(std::move(turn)) {}

  Result<std::optional<Secret>> find(std::string_view name) override { return vault_->find(name); }
  Status put_all(const std::map<std::string, Secret>& values) override {
    return vault_->put_all(values);
  }

 private:
  std::shared_ptr<SharedVault> vault_;
  SharedVault::Turn turn_;
};

}  // namespace

void SharedVault::use_password(PasswordSource password) {
  const std::scoped_lock lock(mutex_);
  password_ = std::move(password);
}

void SharedVault::forget_if_unusable() {
  const std::scoped_lock lock(mutex_);
  if (store_ && (!*store_ || !(*store_)->is_current())) store_.reset();
}

Result<Store*> SharedVault::opened() {
  if (!store_) store_.emplace(Store::open_unlocked(state_folder_, password_));
  if (!*store_) return store_->error();
  return &**store_;
}

Result<std::optional<Secret>> SharedVault::find(std::string_view name) {
  if (!Store::exists(state_folder_)) return std::nullopt;
  const std::scoped_lock lock(mutex_);
  EGRET_ASSIGN(Store* const store, opened());
  EGRET_ASSIGN(auto entry, store->find(name));
  if (!entry) return std::nullopt;
  if (!entry->value) return damaged_entry(name);
  return std::move(entry->value);
}

Status SharedVault::put_all(const std::map<std::string, Secret>& values) {
  const std::scoped_lock lock(mutex_);
  EGRET_ASSIGN(Store* const store, opened());
  return store->put_all(values);
}

Result<SharedVault::Turn> SharedVault::take_turn(std::string_view name) {
  Turn turn;
  EGRET_ASSIGN(turn.entry, take_vault_lock(state_folder_, name, LOCK_EX));
  EGRET_ASSIGN(turn.vault, take_vault_lock(state_folder_, whole_vault_lock, LOCK_SH));
  forget_if_unusable();
  return turn;
}

SessionStore sessions_in(std::shared_ptr<SharedVault> vault, std::string name) {
  return
      [vault = std::move(vault), name = std::move(name)]() -> Result<std::unique_ptr<SessionTurn>> {
        EGRET_ASSIGN(SharedVault::Turn turn, vault->take_turn(name));
        return std::unique_ptr<SessionTurn>(std::make_unique<VaultTurn>(vault, std::move(turn)));
      };
}

Result<Fd> exclude_refreshes(const Path& state_folder) {
  return take_vault_lock(state_folder, whole_vault_lock, LOCK_EX);
}

}  // namespace egret::vault
