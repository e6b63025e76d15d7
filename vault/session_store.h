// Where the tokens that a refresh token has led to are kept.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "base/result.h"
#include "base/secret.h"

namespace egret::vault {

// While it lives, nobody else refreshes that credential. Its calls block.
class SessionTurn {
 public:
  virtual ~SessionTurn() = default;

  // Names are those of the vault's entries: the credential's, and that with an ending.
  virtual Result<std::optional<Secret>> find(std::string_view name) = 0;
  virtual Status put_all(const std::map<std::string, Secret>& values) = 0;
};

// Waits for one credential's turn. Safe on any thread.
using SessionStore = std::function<Result<std::unique_ptr<SessionTurn>>()>;

// The store of the credential `name`, whose source gives `first_token`.
using SessionStores =
    std::function<SessionStore(const std::string& name, std::string_view first_token)>;

}  // namespace egret::vault
