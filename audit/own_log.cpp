#include "audit/own_log.h"

#include "audit/ledger.h"
#include "base/text.h"

namespace egret::audit {

Result<OwnLog> OwnLog::open(const Path& state_folder, Hold hold) {
  const Path folder = state_folder / log_folder_name;
  if (const auto file = LogFile::open(folder / ledger_name); !file) {
    if (file.error().code != ENOENT) return file.error();
    return error("there is no log in {}", printable(state_folder.native()));
  }
  EGRET_ASSIGN(Fd held, hold_log(folder, hold));
  auto key = SigningKey::load(state_folder);
  if (!key && key.error().code == ENOENT) {
    // A new key would not be the one that the log is signed by, and would leave that unverifiable.
    EGRET_ASSIGN(const auto found, LedgerCheck::of(folder, {}));
    if (found.keys.empty()) EGRET_TRY(Ledger::lock(system_disk(), folder));
    key = SigningKey::load(state_folder);
  }
  if (!key) return key.error();
  EGRET_ASSIGN(auto ledger, LedgerCheck::of(folder, {{key->public_key()}, key->made_after()}));
  return OwnLog{folder, std::move(held), std::move(*key), std::move(ledger)};
}

Status OwnLog::require_whole_ledger() const {
  if (!ledger.damage) return {};
  return error("{} is damaged: {}; run `egret audit verify`",
               printable((folder / ledger_name).native()), ledger.damage->detail);
}

}  // namespace egret::audit
