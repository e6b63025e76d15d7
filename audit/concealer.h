#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/secret.h"

namespace egret::audit {

// What stands in a value's place starts with this: `[concealed:NAME]`.
inline constexpr std::string_view concealed_marker = "[concealed:";

// Removes credentials' values from text: plain, in hex, or in either base64 alphabet at any
// alignment, each in any letter case and under percent-encoding. Clean text costs one table look-up
// a byte, however many values there are. Use it from one thread at a time.
class Concealer {
 public:
  // A shorter value occurs by chance, and its marker would then give it away.
  static constexpr std::size_t shortest_value = 4;

  static constexpr std::ptrdiff_t kept_for_each_name = 64;  // The latest.

  void add(std::string_view name, const Secret& value);

  // `text` with a marker for each value. The result is `text` itself or a view of `storage`.
  std::string_view conceal(std::string_view text, std::string& storage) const;

 private:
  struct Pattern {
    Secret bytes;
    std::size_t name = 0;
    // In base64, the character at either end may hold bits of both the value and its neighbour.
    bool shares_before = false;
    bool shares_after = false;
  };
  struct Match {
    std::size_t begin = 0;
    std::size_t end = 0;
    std::size_t name = 0;
  };

  void forget_oldest(std::string_view name);
  void add_pattern(std::string_view bytes, bool shares_before = false, bool shares_after = false);
  const Pattern* longest_at_start(std::string_view text) const;
  void find_plain(std::string_view text, std::vector<Match>& matches) const;
  void find_escaped(std::string_view text, std::vector<Match>& matches) const;

  std::vector<std::string> names_;
  std::vector<Pattern> patterns_;        // Sorted, ignoring what matching ignores.
  std::vector<std::uint64_t> openings_;  // A bit for the hash of each pattern's first four bytes.

  // Working space for find_escaped: the decoded text, and where each of its bytes came from.
  mutable std::string decoded_;
  mutable std::vector<std::size_t> sources_;
};

}  // namespace egret::audit
