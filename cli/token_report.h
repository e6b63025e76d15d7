#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "base/file.h"
#include "vault/token.h"

namespace egret::cli {

// What can be told of a token here.
struct TokenReport {
  vault::Token::Identity identity;
  vault::Scope scope;

  // valid, expired, not_yet_valid, revoked or invalid. Or unverified: it is in its time, but the
  // key that signed it is not at hand.
  std::string_view status;

  // Makes no state folder. The last two are a fleet's.
  static Result<TokenReport> on(const vault::Token& token, const std::optional<Path>& key_file,
                                const std::set<std::string>& revoked_in_fleet = {});

  bool is_usable() const { return status == "valid" || status == "unverified"; }
  void print(bool json) const;
};

}  // namespace egret::cli
