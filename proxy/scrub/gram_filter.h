#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace egret::proxy {

// A Bloom filter of eight-byte words, with both bits of each in one cell. While it holds no more
// than it has room for, about one word in 500 gets through that should not.
class GramFilter {
 public:
  using Gram = std::uint64_t;

  // Its hash is drawn at random, so that nobody can choose text that gets through.
  explicit GramFilter(std::size_t room = 0);

  std::size_t room() const { return cells_.size(); }
  void add(Gram gram) { cells_[cell_of(gram * multiplier_)] |= bits_of(gram * multiplier_); }
  bool may_have(Gram gram) const {
    const std::uint64_t hash = gram * multiplier_;
    const std::uint64_t cell = cells_.data()[cell_of(hash)];
    return (cell >> (hash >> 58) & cell >> (hash >> 52 & 63) & 1) != 0;
  }

 private:
  std::size_t cell_of(std::uint64_t hash) const { return hash >> 32 & mask_; }
  static std::uint64_t bits_of(std::uint64_t hash) {
    return std::uint64_t{1} << (hash >> 58) | std::uint64_t{1} << (hash >> 52 & 63);
  }

  std::vector<std::uint64_t> cells_;
  std::uint64_t mask_;
  std::uint64_t multiplier_ = 0;
};

}  // namespace egret::proxy
