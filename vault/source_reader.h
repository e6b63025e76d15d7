#pragma once

#include <functional>
#include <memory>

#include "vault/command.h"
#include "vault/shared_vault.h"
#include "vault/spec.h"

namespace egret::vault {

// Reads what is stored for credentials. It may block, and may be copied to any thread.
struct SourceReader {
  std::shared_ptr<SharedVault> vault;
  Web web;
  CommandWays ways;

  // Every secret that the spec's sources hold, checked. If `may_lack_login`, an absent refresh
  // token is no error. `kept` has what the sources that are read once gave before.
  Result<Grant> read(const CredentialSpec& spec, bool may_lack_login = false,
                     const Grant* kept = nullptr) const;
};

// Reading a pipe could wait for ever, and would use the value up.
bool is_pipe_or_device(const Source& source);

// Whether a reload leaves the source alone.
bool is_read_once(const Source& source);

}  // namespace egret::vault
