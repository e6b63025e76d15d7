#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/byte_class.h"
#include "proxy/scrub/gram_filter.h"
#include "proxy/scrub/spellings.h"

namespace egret::proxy {

// Finds real values in text, in every spelling and under escapes, at a cost that does not grow with
// their number. Once it is filled, it is safe to share between threads.
class ValueFinder {
 public:
  static constexpr std::size_t shortest_value = shortest_spelling;

  struct Match {
    std::size_t begin = 0;
    std::size_t end = 0;
    std::string replacement;  // Shorter only where the value had an escape of two bytes.
    std::size_t value = 0;    // For name_of().
  };

  ValueFinder();

  // The two must be of one length.
  void add(const Secret& value, std::string_view phantom, std::string name = {});
  const std::string& name_of(const Match& match) const { return names_.at(match.value); }
  bool empty() const { return spellings_.empty(); }

  // In order, and none overlapping another.
  std::vector<Match> find_all(std::string_view text) const;

  // How many bytes at the end of `text` might begin a match. It goes by their kind and not by any
  // value's start, or else the delay would tell an agent whether a guess was right.
  std::size_t uncertain_tail(std::string_view text) const;

  // Whether a replacement can be shorter than its match.
  bool may_shorten() const { return may_shorten_; }

 private:
  using Gram = GramFilter::Gram;
  struct Anchor {
    std::size_t spelling = 0;
    std::size_t offset = 0;
  };
  struct Hit {
    std::size_t begin = 0;
    const Spelling* spelling = nullptr;
  };

  std::size_t window() const;
  void add_anchor(Gram gram, Anchor anchor);
  void widen_class_for(std::string_view value);
  std::vector<Hit> hits_in(std::string_view text) const;
  void find_escaped(std::string_view text, std::vector<Match>& matches) const;
  void find_in_word(std::string_view word, std::size_t offset, std::vector<Match>& matches) const;

  std::vector<Spelling> spellings_;
  std::vector<std::string> names_;
  GramFilter filter_;
  std::unordered_multimap<Gram, Anchor> anchors_;
  ByteClass in_values_;
  std::size_t shortest_ = SIZE_MAX;  // Of the spellings.
  std::size_t longest_ = 0;
  bool may_shorten_ = false;
};

}  // namespace egret::proxy
