// The operator's vault, for commands. Each of these may ask for the password.
#pragma once

#include <optional>

#include "vault/store.h"

namespace egret::cli {

// Nothing if there is none. Looking makes no state folder. With `even_if_unlocked`, only the
// password will do.
Result<std::optional<vault::Store>> open_existing_vault(bool even_if_unlocked = false);

Result<vault::Store> open_or_create_vault();
Status make_vault_if_absent();

}  // namespace egret::cli
