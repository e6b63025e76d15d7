#pragma once

#include <bitset>
#include <cstdint>
#include <span>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "vault/credential.h"

namespace egret::proxy {

// Finds phantoms in text, at a cost that does not grow with their number.
class PhantomIndex {
 public:
  struct Match {
    std::size_t offset = 0;
    std::size_t end = 0;
    const vault::Credential* credential = nullptr;
  };

  // The credentials must outlive the index.
  explicit PhantomIndex(std::span<const vault::Credential> credentials);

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
  };
  void add(const Known& known);

  std::bitset<std::size_t{1} << filter_bits> filter_;
  std::unordered_multimap<Tail, Known> by_tail_;
  std::vector<Known> shorter_than_a_tail_;
};

}  // namespace egret::proxy
