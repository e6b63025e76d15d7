#pragma once

#include <chrono>
#include <string>

#include "fleet/database.h"
#include "fleet/key.h"

namespace egret::fleet {

// How a state folder speaks for one of its runs. It all follows from the log's signing key, so a
// later process can finish what one that died had begun.
struct Identity {
  std::string run;
  std::string pass;
  std::string signing_key;
  std::string endorsement;  // Empty with no key file.

  // The state folder must have a log. `key` may be null.
  static Result<Identity> of(const Path& state_folder, std::string run, const Key* key);

  // Makes the run known, if it is not. Returns whether it has yet to leave.
  Result<bool> enlist(Database& database, std::chrono::seconds max_silence) const;

  // Nothing can be added for the run after this.
  Status leave(Database& database, const std::optional<std::string>& status) const;
};

}  // namespace egret::fleet
