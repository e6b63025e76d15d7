#pragma once

#include "audit/ledger_check.h"
#include "audit/log_file.h"
#include "audit/signing_key.h"

namespace egret::audit {

// A state folder's log with its key, for the commands that sign something about it.
struct OwnLog {
  Path folder;
  Fd hold;
  SigningKey key;
  LedgerCheck ledger;

  // Fails if there is no log. An unsigned one gets a key.
  static Result<OwnLog> open(const Path& state_folder, Hold hold);

  Status require_whole_ledger() const;
};

}  // namespace egret::audit
