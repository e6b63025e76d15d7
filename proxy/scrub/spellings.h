// The ways in which an origin may write a value, short of escaping its characters.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/secret.h"

namespace egret::proxy {

// A shorter value could occur by chance, and its replacement would then give it away.
inline constexpr std::size_t shortest_spelling = 16;

// A value in one encoding, and its phantom in the same. The two are of one length.
struct Spelling {
  // In base64, the character on either side may hold bits of the value beside its neighbour's.
  struct Edge {
    unsigned mask = 0;  // Those bits, if any.
    unsigned bits = 0;  // The phantom's.
  };

  Secret value;
  std::string phantom;
  std::string_view alphabet;  // If it is base64.
  Edge before;
  Edge after;

  // If it lacks the value's first characters, these. It counts only where an escape has taken them.
  Secret taken;

  std::size_t owner = 0;  // Which of a finder's values it spells.

  // What takes the place of `c` at an edge.
  char mend(char c, const Edge& edge) const;
};

// Plain, with `+` for a space, hex in either case, and both alphabets of base64 at each alignment.
// Each is also applied to the forms in which the gateway itself sends a value: in a URL, and in
// `Basic`.
std::vector<Spelling> spellings_of(const Secret& value, std::string_view phantom);

}  // namespace egret::proxy
