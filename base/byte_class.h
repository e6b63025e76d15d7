#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace egret {

// A set of bytes, and quick ways to find runs of them. On ordinary text a branch for each byte is
// guessed wrongly all the time, so these look at eight bytes before they take one.
class ByteClass {
 public:
  template <typename Test>
  constexpr explicit ByteClass(Test is_member) {
    for (std::size_t c = 0; c < members_.size(); ++c) members_[c] = is_member(static_cast<char>(c));
  }

  constexpr bool has(char c) const { return members_[static_cast<unsigned char>(c)] != 0; }

  // The first place from `at` on that holds no member, or the text's size.
  std::size_t end_of_run(std::string_view text, std::size_t at = 0) const {
    while (at + probes <= text.size() && has_all<probes>(text.data() + at, 1)) at += probes;
    while (at < text.size() && has(text[at])) ++at;
    return at;
  }

  struct Run {
    std::size_t begin = 0;
    std::size_t end = 0;
    bool empty() const { return begin == end; }
  };

  // The first run of at least `shortest` bytes, 16 or more, or an empty one. It may begin before
  // `from`, but can be missed unless it has that many from there on. Most of the text is skipped.
  Run next_run(std::string_view text, std::size_t from, std::size_t shortest) const;

 private:
  static constexpr std::size_t probes = 8;

  template <std::size_t Count>
  bool has_all(const char* first, std::size_t step) const {
    std::uint8_t all = 1;
#pragma GCC unroll 8
    for (std::size_t i = 0; i < Count; ++i)
      all &= members_[static_cast<unsigned char>(first[i * step])];
    return all != 0;
  }

  std::array<std::uint8_t, 256> members_{};
};

}  // namespace egret
