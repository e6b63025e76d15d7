#include "audit/concealer.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "base/encoding.h"
#include "base/text.h"

namespace egret::audit {
namespace {

constexpr unsigned opening_bits = 18;
constexpr std::size_t shortest_base64 = 8;
constexpr int deepest_escaping = 3;

// Makes equal what a change of case, URL-safe base64 or a form's `+` for a space would tell apart.
constexpr auto fold_table = [] {
  std::array<unsigned char, 256> table{};
  for (std::size_t c = 0; c < table.size(); ++c) {
    table[c] = static_cast<unsigned char>(to_lower(static_cast<char>(c)));
  }
  table['-'] = table[' '] = '+';
  table['_'] = '/';
  return table;
}();

unsigned char fold(char c) { return fold_table[static_cast<unsigned char>(c)]; }

bool folded_less(std::string_view left, std::string_view right) {
  return std::lexicographical_compare(left.begin(), left.end(), right.begin(), right.end(),
                                      [](char a, char b) { return fold(a) < fold(b); });
}

std::uint32_t opening_slot(std::uint32_t four_bytes) {
  return four_bytes * 0x9E3779B1U >> (32 - opening_bits);
}

}  // namespace

void Concealer::add(std::string_view name, const Secret& value) {
  const auto is_it = [&value](const Pattern& known) {
    return known.bytes.reveal() == value.reveal();
  };
  if (value.size() < shortest_value || std::ranges::any_of(patterns_, is_it)) return;
  if (std::ranges::count(names_, name) == kept_for_each_name) forget_oldest(name);
  names_.emplace_back(name);
  add_pattern(value.reveal());

  std::string hex = to_hex(value.reveal());
  add_pattern(hex);
  wipe(hex);

  for (std::size_t offset = 0; offset < 3; ++offset) {
    auto shifted = Secret::zeroed(offset);
    shifted.append(value.reveal());
    // The characters whose six bits all come from the value.
    const std::size_t begin = (offset * 8 + 5) / 6;
    const std::size_t end = shifted.size() * 8 / 6;
    if (end - begin < shortest_base64) continue;
    add_pattern(to_base64(shifted).reveal().substr(begin, end - begin), offset != 0,
                shifted.size() % 3 != 0);
  }
}

void Concealer::forget_oldest(std::string_view name) {
  const auto oldest = std::ranges::find(names_, name);
  const auto index = static_cast<std::size_t>(oldest - names_.begin());
  names_.erase(oldest);
  std::erase_if(patterns_, [index](const Pattern& pattern) { return pattern.name == index; });
  for (Pattern& pattern : patterns_) pattern.name -= pattern.name > index ? 1 : 0;
}

void Concealer::add_pattern(std::string_view bytes, bool shares_before, bool shares_after) {
  std::uint32_t opening = 0;
  for (const char c : bytes.substr(0, shortest_value)) opening = opening << 8 | fold(c);
  const std::uint32_t slot = opening_slot(opening);
  openings_.resize((std::size_t{1} << opening_bits) / 64);
  openings_[slot / 64] |= std::uint64_t{1} << slot % 64;

  const auto place = std::partition_point(
      patterns_.begin(), patterns_.end(),
      [bytes](const Pattern& other) { return folded_less(other.bytes.reveal(), bytes); });
  patterns_.insert(place, {Secret::locked(bytes), names_.size() - 1, shares_before, shares_after});
}

std::string_view Concealer::conceal(std::string_view text, std::string& storage) const {
  if (patterns_.empty() || text.size() < shortest_value) return text;
  std::vector<Match> matches;
  find_plain(text, matches);
  if (contains(text, "%")) find_escaped(text, matches);
  if (matches.empty()) return text;

  std::sort(matches.begin(), matches.end(), [](const Match& a, const Match& b) {
    return a.begin != b.begin ? a.begin < b.begin : a.end > b.end;
  });
  storage.clear();
  std::size_t done = 0;
  for (const auto& match : matches) {
    if (match.begin >= done) {
      storage.append(text, done, match.begin - done);
      storage.append(concealed_marker).append(names_[match.name]) += ']';
    }
    done = std::max(done, match.end);
  }
  return storage.append(text, done);
}

// The longest pattern that starts `text` sorts last among those not after it, unless one that only
// shares a shorter start with `text` comes between. Then the answer lies within that shared start.
const Concealer::Pattern* Concealer::longest_at_start(std::string_view text) const {
  while (text.size() >= shortest_value) {
    const auto after = std::partition_point(
        patterns_.begin(), patterns_.end(),
        [text](const Pattern& pattern) { return !folded_less(text, pattern.bytes.reveal()); });
    if (after == patterns_.begin()) break;
    const Pattern& candidate = *std::prev(after);
    const auto bytes = candidate.bytes.reveal();
    const auto stop = std::mismatch(bytes.begin(), bytes.end(), text.begin(), text.end(),
                                    [](char a, char b) { return fold(a) == fold(b); });
    if (stop.first == bytes.end()) return &candidate;
    text = {text.begin(), stop.second};
  }
  return nullptr;
}

void Concealer::find_plain(std::string_view text, std::vector<Match>& matches) const {
  std::uint32_t window = 0;
  std::size_t seen = 0;
  for (const char c : text) {
    window = window << 8 | fold(c);
    const std::uint32_t slot = opening_slot(window);
    if (++seen < shortest_value || (openings_[slot / 64] >> slot % 64 & 1) == 0) continue;

    const std::size_t begin = seen - shortest_value;
    const Pattern* pattern = longest_at_start(text.substr(begin));
    if (pattern == nullptr) continue;
    const std::size_t end = begin + pattern->bytes.size();
    matches.push_back({pattern->shares_before && begin > 0 ? begin - 1 : begin,
                       pattern->shares_after && end < text.size() ? end + 1 : end, pattern->name});
  }
}

void Concealer::find_escaped(std::string_view text, std::vector<Match>& matches) const {
  decoded_ = text;
  sources_.resize(text.size() + 1);
  std::iota(sources_.begin(), sources_.end(), 0);

  for (int depth = 0; depth < deepest_escaping; ++depth) {
    const std::string_view escaped = decoded_;
    std::size_t size = 0;
    for (std::size_t i = 0; i < escaped.size(); ++i, ++size) {
      const auto byte = escaped[i] == '%' && i + 2 < escaped.size()
                            ? parse_number<unsigned char>(escaped.substr(i + 1, 2), 16)
                            : std::nullopt;
      decoded_[size] = byte ? static_cast<char>(*byte) : escaped[i];
      sources_[size] = sources_[i];
      if (byte) i += 2;
    }
    if (size == escaped.size()) break;
    decoded_.resize(size);
    sources_[size] = text.size();

    const std::size_t known = matches.size();
    find_plain(decoded_, matches);
    for (std::size_t i = known; i < matches.size(); ++i) {
      matches[i].begin = sources_[matches[i].begin];
      matches[i].end = sources_[matches[i].end];
    }
  }
  decoded_.resize(text.size());
  wipe(decoded_);
}

}  // namespace egret::audit
