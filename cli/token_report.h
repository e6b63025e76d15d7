#pragma once

#include <string_view>

#include "vault/token.h"

namespace egret::cli {

// What can be told of a token here.
struct FleetAccess;

struct TokenReport {
  vault::Token::Identity identity;
  vault::Scope scope;

  // valid, expired, not_yet_valid, revoked or invalid. Or unverified: it is in its time, but the
  // key that signed it is not at hand.
  std::string_view status;

  // Makes no state folder. `fleet` is null, or has the key and the revocations that count too.
  static Result<TokenReport> on(const vault::Token& token, const FleetAccess* fleet);

  bool is_usable() const { return status == "valid" || status == "unverified"; }
  void print(bool json) const;
};

}  // namespace egret::cli
