#pragma once

#include <bitset>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "vault/credential.h"
#include "vault/token.h"

namespace egret::proxy {

// Finds phantoms and scoped tokens in text, at a cost that does not grow with their number.
class PhantomIndex {
 public:
  struct Scoped {
    vault::Scope scope;
    bool revoked = false;
  };

  struct Match {
    std::size_t offset = 0;
    std::size_t end = 0;
    const vault::Credential* credential = nullptr;  // Null for a token that is not this agent's.
    vault::Role role = vault::Role::main;
    std::shared_ptr<const Scoped> token;
  };

  // The credentials must outlive the index.
  explicit PhantomIndex(std::span<const vault::Credential> credentials, std::string agent = {});

  // In order, and none overlapping another.
  std::vector<Match> find_all(std::string_view text) const;

 private:
  // Phantoms share well-known prefixes, so they are told apart by their last bytes.
  using Tail = std::uint64_t;
  static constexpr int filter_bits = 16;
  static std::size_t filter_slot(Tail tail);

  struct Known {
    std::string_view phantom;
    const vault::Credential* credential = nullptr;
    vault::Role role = vault::Role::main;
  };
  void add(Known known);
  void find_phantoms(std::string_view text, std::size_t start, std::vector<Match>& matches) const;
  void identify_token(std::string_view text, Match& match) const;

  std::bitset<std::size_t{1} << filter_bits> filter_;
  std::unordered_multimap<Tail, Known> by_tail_;
  std::vector<Known> shorter_than_a_tail_;
  std::size_t shortest_ = SIZE_MAX / 2;

  std::string agent_;
  std::span<const vault::Credential> credentials_;
  std::unordered_multimap<std::string, Known> by_hint_;
};

}  // namespace egret::proxy
