// What every target uses: ways to take its input apart, and to say that a property is broken.
#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <random>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"

namespace egret::fuzz {

using Pieces = std::vector<std::string_view>;

inline void require(bool holds, std::string_view property, std::string_view seen = {}) {
  if (!holds) throw std::logic_error(fmt::format("not so: {}\n{}", property, printable(seen)));
}

inline void require_same(std::string_view left, std::string_view right, std::string_view property) {
  if (left == right) return;
  throw std::logic_error(
      fmt::format("not so: {}\n{}\n{}", property, printable(left), printable(right)));
}

// Each takes from the front of `bytes`, and gives less, or zero, where they run out.
inline std::string_view take(std::string_view& bytes, std::size_t size) {
  const std::string_view taken = bytes.substr(0, size);
  bytes.remove_prefix(taken.size());
  return taken;
}

inline std::size_t take_number(std::string_view& bytes, std::size_t width = 1) {
  std::size_t number = 0;
  for (const char byte : take(bytes, width))
    number = number << 8 | static_cast<unsigned char>(byte);
  return number;
}

inline std::string_view take_until(std::string_view& bytes, char end) {
  const std::string_view taken = take(bytes, bytes.find(end));
  take(bytes, 1);
  return taken;
}

inline std::string big_endian(std::size_t number, std::size_t width) {
  std::string bytes;
  while (width-- > 0) bytes += static_cast<char>(number >> (8 * width));
  return bytes;
}

// `bytes` in pieces, none of them empty. The manner `0` gives single bytes, `1` up to two, and so
// on. Pieces grow after the first hundred or so, to bound the time that an input takes.
inline Pieces cut(std::string_view bytes, std::size_t manner) {
  std::minstd_rand random(static_cast<unsigned>(manner));
  const std::size_t longest = std::size_t{1} << (manner % 8);
  Pieces pieces;
  while (!bytes.empty())
    pieces.push_back(take(bytes, 1 + random() % longest + pieces.size() / 128));
  return pieces;
}

}  // namespace egret::fuzz
