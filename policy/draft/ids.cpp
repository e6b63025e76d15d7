#include "policy/draft/ids.h"

#include <algorithm>

#include "base/randomness.h"
#include "base/text.h"
#include "config/secret_shapes.h"

namespace egret::policy {
namespace {

bool is_made_of(std::string_view text, std::string_view alphabet) {
  return !text.empty() && text.find_first_not_of(alphabet) == std::string_view::npos;
}

// `1.2`, `v1.2.3` or `1.0.0-rc.1`, but not an API's `v1`.
bool starts_with_version(std::string_view text) {
  if (text.starts_with('v')) text.remove_prefix(1);
  const auto dot = text.find_first_not_of("0123456789");
  return dot > 0 && dot < text.size() - 1 && text[dot] == '.' && is_digit(text[dot + 1]);
}

bool is_hash_or_uuid(std::string_view text) {
  constexpr std::size_t shortest = 7;      // As git abbreviates.
  text.remove_prefix(text.find(':') + 1);  // The `sha256:` of an image's layer.
  return text.size() >= shortest && is_made_of(text, "0123456789abcdefABCDEF-") &&
         std::ranges::any_of(text, is_digit);
}

bool is_path_id(std::string_view text) {
  if (text.empty()) return false;
  return (is_digit(text.front()) && is_made_of(text, "0123456789-_.:")) || is_hash_or_uuid(text) ||
         starts_with_version(text) || random_length(text) > 0 ||
         config::kind_of_unmistakable_secret(text);
}

}  // namespace

std::string_view ending_of(std::string_view segment) {
  constexpr std::size_t longest_extension = 6;
  const auto is_letter = [](char c) { return is_lower(c) || is_upper(c); };
  const auto at = segment.find_last_of(".:");
  if (at == std::string_view::npos || at == 0 || at + 1 == segment.size()) return "";
  const std::string_view word = segment.substr(at + 1);
  const bool is_ending = segment[at] == ':'
                             ? std::ranges::all_of(word, is_letter) && random_length(word) == 0
                             : word.size() <= longest_extension && is_letter(word.front()) &&
                                   std::ranges::all_of(word, is_alnum);
  return is_ending ? segment.substr(at) : "";
}

std::string without_id(std::string_view segment) {
  const std::string_view ending = ending_of(segment);
  const std::string_view stem = segment.substr(0, segment.size() - ending.size());
  if (is_path_id(stem)) return fmt::format("*{}", ending);
  for (std::size_t i = 1; i + 1 < stem.size(); ++i) {
    if (contains("-_@", stem.substr(i, 1)) && starts_with_version(stem.substr(i + 1)))
      return fmt::format("{}*{}", stem.substr(0, i + 1), ending);
  }
  return std::string(segment);
}

std::string without_ids(std::string_view path) {
  std::vector<std::string> segments;
  for (const std::string_view segment : split(path, '/')) segments.push_back(without_id(segment));
  return fmt::to_string(fmt::join(segments, "/"));
}

}  // namespace egret::policy
