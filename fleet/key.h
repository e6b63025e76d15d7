// A fleet's key file: the line `egret-fleet-key 1`, the root key in 64 hex digits on a line, and a
// CA as tls::Authority stores one. The database never sees any of it.
#pragma once

#include <string>

#include "base/file.h"
#include "tls-mitm/authority.h"

namespace egret::fleet {

class Key {
 public:
  // The contents of a new file.
  static Secret make();

  static Result<Key> load(const Path& file);

  // Stands in for a state folder's own, from which phantoms, tokens and proxy passwords derive.
  const Secret& root() const { return root_; }

  Result<tls::Authority> authority() const;

  // Shows that whoever signs with this public key had the fleet's key.
  std::string endorsement_of(std::string_view signing_key) const;

 private:
  Path file_;
  Secret root_;
  Secret authority_;
};

}  // namespace egret::fleet
