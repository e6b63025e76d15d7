// `egret vault unlock`: a process that holds the vault's key in locked memory for a while, and
// gives it to whoever can reach its socket in the state folder. No sandbox can.
#pragma once

#include <chrono>
#include <optional>

#include "base/file.h"
#include "base/secret.h"

namespace egret::vault {

// Takes the place of any earlier keeper. It forks, so the caller must have only one thread.
Status start_key_keeper(const Path& state_folder, const Secret& key, std::chrono::seconds time);

// Returns whether there was one. Its key is wiped by then.
Result<bool> stop_key_keeper(const Path& state_folder);

std::optional<Secret> key_from_keeper(const Path& state_folder);

}  // namespace egret::vault
