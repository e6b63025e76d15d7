#pragma once

#include <set>
#include <string>

#include "base/file.h"
#include "vault/token.h"

namespace egret::vault {

// What a state folder knows of scoped tokens: their root key, and which are revoked. Immutable.
class TokenBook {
 public:
  static Path revocations_in(const Path& state_folder);

  // `phantom_key` is the state folder's, or its fleet's. The last are fingerprints.
  TokenBook(const Path& state_folder, const Secret& phantom_key,
            const std::set<std::string>& revoked_elsewhere = {});

  const Secret& key() const { return key_; }

  // Set if the list of revocations cannot be read. Every token then counts as revoked.
  const std::optional<Error>& fault() const { return fault_; }

  bool revokes_any(std::span<const std::string> lineage) const;
  bool revokes_the_same(const TokenBook& other) const;

  // Survives a power loss once it returns.
  static Status revoke(const Path& state_folder, const Token& token);

 private:
  Secret key_;
  std::set<std::string> revoked_;
  std::optional<Error> fault_;
};

}  // namespace egret::vault
