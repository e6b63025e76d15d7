// Scoped tokens: macaroons, with first-party caveats alone. docs/tokens.md has the format.
//
// A token is an identifier, caveats, and a chain of HMACs: the first of the identifier under a root
// key, and each further one of a caveat under the one before. It holds only the last. So anyone can
// add a caveat, and nobody can take one away.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/crypto.h"
#include "policy/rule_set.h"
#include "vault/role.h"

namespace egret::vault {

// What one mint or attenuation asks for.
struct Narrowing {
  std::vector<std::string> rules;  // A request must match one of them. None means no limit.
  std::optional<Moment> not_before;
  std::optional<Moment> expires;
};

// What a token's caveats come to.
struct Scope {
  std::vector<policy::RuleSet> rule_sets;  // A request must match each.
  Moment not_before = Moment::min();
  Moment expires = Moment::max();

  bool allows(const policy::Query& query) const;
};

class Token {
 public:
  static constexpr std::string_view prefix = "egt1_";
  static constexpr std::size_t max_size = 6000;
  static constexpr std::size_t shortest_root_phantom = 16;

  struct Identity {
    std::string nonce;
    std::string credential;  // Empty if it derives from a phantom, and then
    std::string hint;        // this tells which.
    std::string agent;       // Empty for any.
  };

  static Token mint(const Secret& key, std::string_view credential, std::string_view agent);

  // One that allows what the phantom does. The phantom is its root key.
  static Result<Token> from_phantom(std::string_view phantom);
  static std::string hint_of(std::string_view phantom);

  // Checks the form, and not the signature.
  static Result<Token> parse(std::string_view text);

  // How much of `text`, which starts with the prefix, could be a token.
  static std::size_t size_at_start(std::string_view text);

  Result<Token> narrowed(const Narrowing& narrowing) const;
  std::string text() const;

  const Identity& identity() const { return identity_; }
  Result<Scope> scope() const;

  // What revokes this token and all that derive from it. It cannot be made back into the token.
  std::string fingerprint() const;

  // The fingerprints of the token and of those it derives from. Nothing if it is not `root_key`'s.
  std::optional<std::vector<std::string>> lineage(const Secret& root_key) const;

 private:
  static Token start(const Secret& root_key, Identity identity);
  void add_caveat(std::string caveat);

  Identity identity_;
  std::vector<std::string> lines_;  // The identifier, and then each caveat.
  Digest signature_;
};

}  // namespace egret::vault
