#include "proxy/stage/phantom_index.h"

#include <cstring>

namespace egret::proxy {
namespace {

std::uint64_t tail_of(std::string_view text) {
  std::uint64_t tail = 0;
  std::memcpy(&tail, text.data() + text.size() - sizeof tail, sizeof tail);
  return tail;
}

}  // namespace

std::size_t PhantomIndex::filter_slot(Tail tail) {
  constexpr Tail golden_ratio = 0x9E3779B97F4A7C15;
  return (tail * golden_ratio) >> (64 - filter_bits);
}

PhantomIndex::PhantomIndex(std::span<const vault::Credential> credentials) {
  for (const vault::Credential& credential : credentials) {
    add({credential.phantom, &credential});
    for (const std::string& former : credential.former_phantoms) add({former, &credential});
  }
}

void PhantomIndex::add(const Known& known) {
  if (known.phantom.size() < sizeof(Tail)) return shorter_than_a_tail_.push_back(known);
  filter_.set(filter_slot(tail_of(known.phantom)));
  by_tail_.emplace(tail_of(known.phantom), known);
}

std::vector<PhantomIndex::Match> PhantomIndex::find_all(std::string_view text) const {
  std::vector<Match> matches;
  std::size_t start = 0;  // Of the text that no match has used.
  const auto try_at = [&](std::size_t end, const Known& known) {
    if (!text.substr(start, end - start).ends_with(known.phantom)) return;
    matches.push_back({end - known.phantom.size(), end, known.credential});
    start = end;
  };
  for (std::size_t end = 1; end <= text.size(); ++end) {
    if (end >= sizeof(Tail)) {
      const Tail tail = tail_of({text.data(), end});
      if (filter_[filter_slot(tail)]) {
        const auto range = by_tail_.equal_range(tail);
        for (auto entry = range.first; entry != range.second; ++entry) try_at(end, entry->second);
      }
    }
    for (const Known& known : shorter_than_a_tail_) try_at(end, known);
  }
  return matches;
}

}  // namespace egret::proxy
