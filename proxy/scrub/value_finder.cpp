#include "proxy/scrub/value_finder.h"

#include <algorithm>
#include <cstring>

#include "base/crypto.h"
#include "base/text.h"
#include "proxy/scrub/escapes.h"

namespace egret::proxy {
namespace {

constexpr std::size_t gram_size = sizeof(std::uint64_t);

constexpr std::string_view escape_marks = "%\\";

constexpr ByteClass in_usual_values([](char c) {
  return is_alnum(c) || contains("+/=-_.~%\\", {&c, 1});
});
constexpr ByteClass in_any_value([](char c) { return !is_control(c); });

std::uint64_t gram_at(std::string_view text, std::size_t offset) {
  std::uint64_t gram = 0;
  std::memcpy(&gram, text.data() + offset, sizeof gram);
  return gram;
}

// The first from `at` on that gets through the filter, or the text's size.
std::size_t next_sample(const GramFilter& filter, std::string_view text, std::size_t at,
                        std::size_t stride) {
#pragma GCC unroll 4
  for (; at + gram_size <= text.size(); at += stride) {
    if (filter.may_have(gram_at(text, at))) return at;
  }
  return text.size();
}

// What takes the place of a spelling at `begin`, and of the characters that share its bits.
ValueFinder::Match replace_spelling(std::string_view text, std::size_t begin,
                                    const Spelling& spelling) {
  ValueFinder::Match match{begin, begin + spelling.phantom.size(), spelling.phantom,
                           spelling.owner};
  if (spelling.before.mask != 0 && match.begin > 0) {
    match.replacement.insert(0, 1, spelling.mend(text[--match.begin], spelling.before));
  }
  if (spelling.after.mask != 0 && match.end < text.size()) {
    match.replacement += spelling.mend(text[match.end++], spelling.after);
  }
  return match;
}

// Whether the two characters before `plain`'s byte `at` were `taken`, until an escape took one or
// both.
bool has_taken(std::string_view written, const Unescaped& plain, std::size_t at,
               std::string_view taken) {
  if (at == 0) return false;
  const bool took_both = written.size() - plain.starts[at - 1] > 2 && written.ends_with(taken);
  return took_both || (at > 1 && plain.bytes.reveal()[at - 1] == taken[1] &&
                       plain.starts[at - 1] - plain.starts[at - 2] > 2 &&
                       written[plain.starts[at - 1] - 1] == taken[0]);
}

// Of two that overlap, the later keeps the part that is its own, so no byte of either is left.
void put_in_order(std::vector<ValueFinder::Match>& matches) {
  std::ranges::stable_sort(matches, [](const auto& left, const auto& right) {
    return std::pair(left.begin, right.end) < std::pair(right.begin, left.end);
  });
  std::size_t covered = 0;
  for (ValueFinder::Match& match : matches) {
    if (match.begin < covered) match.replacement.erase(0, covered - match.begin);
    match.begin = std::max(match.begin, covered);
    covered = std::max(covered, match.end);
  }
  std::erase_if(matches, [](const auto& match) { return match.begin >= match.end; });
}

}  // namespace

ValueFinder::ValueFinder() : in_values_(in_usual_values) {}

// Text is sampled, eight bytes at a time, so that any `window` bytes in a row hold a whole sample.
// Samples are compared with that much of each spelling's end. At its start, with a prefix that
// everyone knows, the time that a search takes could confirm one byte after another. The window
// only ever narrows, so what was noted for a wider one still serves.
std::size_t ValueFinder::window() const {
  return std::clamp(shortest_ / 3 * 2, shortest_value, 2 * shortest_value);
}

void ValueFinder::add(const Secret& value, std::string_view phantom, std::string name) {
  if (value.size() < shortest_value) return;
  names_.push_back(std::move(name));
  widen_class_for(value.reveal());
  for (Spelling& spelling : spellings_of(value, phantom)) {
    const std::string_view text = spelling.value.reveal();
    shortest_ = std::min(shortest_, text.size());
    for (std::size_t offset = text.size() - window(); offset + gram_size <= text.size(); ++offset) {
      add_anchor(gram_at(text, offset), {spellings_.size(), offset});
    }
    longest_ = std::max(longest_, text.size());
    may_shorten_ =
        may_shorten_ || contains(text, "/") || contains(text, "\"") || contains(text, "\\");
    spelling.value = Secret::locked(text);
    spelling.owner = names_.size() - 1;
    spellings_.push_back(std::move(spelling));
  }
}

void ValueFinder::add_anchor(Gram gram, Anchor anchor) {
  anchors_.emplace(gram, anchor);
  if (anchors_.size() <= filter_.room()) return filter_.add(gram);
  filter_ = GramFilter(anchors_.size());
  for (const auto& entry : anchors_) filter_.add(entry.first);
}

// All at once, so that the class says next to nothing about the value.
void ValueFinder::widen_class_for(std::string_view value) {
  if (in_values_.end_of_run(value) < value.size()) in_values_ = in_any_value;
}

std::vector<ValueFinder::Hit> ValueFinder::hits_in(std::string_view text) const {
  std::vector<Hit> hits;
  const std::size_t stride = window() - gram_size + 1;
  for (std::size_t at = 0; (at = next_sample(filter_, text, at, stride)) != text.size();
       at += stride) {
    const Gram gram = gram_at(text, at);
    const auto range = anchors_.equal_range(gram);
    for (auto entry = range.first; entry != range.second; ++entry) {
      const Anchor& anchor = entry->second;
      const Spelling& spelling = spellings_[anchor.spelling];
      if (anchor.offset > at) continue;
      const std::string_view candidate = text.substr(at - anchor.offset, spelling.value.size());
      if (equal_in_constant_time(candidate, spelling.value.reveal()))
        hits.push_back({at - anchor.offset, &spelling});
    }
  }
  return hits;
}

std::vector<ValueFinder::Match> ValueFinder::find_all(std::string_view text) const {
  std::vector<Match> matches;
  if (text.size() < shortest_) return matches;
  find_escaped(text, matches);
  for (const Hit& hit : hits_in(text)) {
    if (hit.spelling->taken.empty())
      matches.push_back(replace_spelling(text, hit.begin, *hit.spelling));
  }
  if (!matches.empty()) put_in_order(matches);
  return matches;
}

// Only long words with escapes are decoded, and each once. The search for marks and the search for
// long words take turns, and each skips to where the other has got.
void ValueFinder::find_escaped(std::string_view text, std::vector<Match>& matches) const {
  std::size_t percent = text.find('%');
  std::size_t backslash = text.find('\\');
  for (std::size_t done = 0, mark = 0; (mark = std::min(percent, backslash)) < text.size();) {
    const std::size_t from = std::max(done, mark - std::min(mark, shortest_ - 1));
    const ByteClass::Run run = in_values_.next_run(text, from, shortest_);
    if (run.empty()) return;
    const std::string_view word = text.substr(run.begin, run.end - run.begin);
    if (has_escape(word)) find_in_word(word, run.begin, matches);
    done = run.end;
    if (percent < done) percent = text.find('%', done);
    if (backslash < done) backslash = text.find('\\', done);
  }
}

void ValueFinder::find_in_word(std::string_view word, std::size_t offset,
                               std::vector<Match>& matches) const {
  // A `%41` that was there before must not be decoded along with the escapes of JSON, nor the other
  // way about.
  const std::array kinds{escape_marks, escape_marks.substr(0, 1), escape_marks.substr(1)};
  const bool mixed = contains(word, "%") && contains(word, "\\");
  for (const std::string_view marks : std::span(kinds).first(mixed ? kinds.size() : 1)) {
    const Unescaped plain(word, marks);
    for (const Hit& hit : hits_in(plain.bytes.reveal())) {
      const std::string_view taken = hit.spelling->taken.reveal();
      if (!taken.empty() &&
          !has_taken(word.substr(0, plain.starts[hit.begin]), plain, hit.begin, taken))
        continue;
      const Match found = replace_spelling(plain.bytes.reveal(), hit.begin, *hit.spelling);
      Match& match = matches.emplace_back(Match{offset + plain.starts[found.begin],
                                                offset + plain.starts[found.end], "", found.value});
      for (std::size_t i = found.begin; i < found.end; ++i) {
        const std::size_t width = plain.starts[i + 1] - plain.starts[i];
        const char c = found.replacement[i - found.begin];
        if (c == plain.bytes.reveal()[i]) {
          match.replacement += word.substr(plain.starts[i], width);
        } else {
          append_escaped(match.replacement, c, width);
        }
      }
    }
  }
}

std::size_t ValueFinder::uncertain_tail(std::string_view text) const {
  constexpr std::size_t edges = 2;
  const std::size_t most = std::min(text.size(), (longest_ + edges) * widest_escape);
  std::size_t size = 0;
  while (size < most && in_values_.has(text[text.size() - size - 1])) ++size;
  return size;
}

}  // namespace egret::proxy
