#include "base/randomness.h"

#include <array>
#include <cmath>

#include "base/text.h"

namespace egret {
namespace {

constexpr std::size_t shortest_piece = 12;

// For each of a to z, the letters that often follow it in words and identifiers.
constexpr std::array<std::string_view, 26> usual_followers = {"bcdgilmnprstuvy",
                                                              "aeilouy",
                                                              "aehiklortu",
                                                              "aeiosu",
                                                              "acdelmnprstvwx",
                                                              "aeiloru",
                                                              "aehiloru",
                                                              "aeiotu",
                                                              "abcdefglmnoprstv",
                                                              "aes",
                                                              "aei",
                                                              "adeilosuy",
                                                              "abeiopu",
                                                              "acdefgiost",
                                                              "abcdfglmnoprstuvw",
                                                              "aehiloprtuy",
                                                              "u",
                                                              "acdeimnorstuvy",
                                                              "acehioptsuy",
                                                              "aehiorstuy",
                                                              "bcelmnprst",
                                                              "aei",
                                                              "aehio",
                                                              "pt",
                                                              "nps",
                                                              "eo"};

bool is_usual_pair(char first, char second) {
  const char letter = to_lower(first);
  if (!is_lower(letter) || (is_lower(first) && is_upper(second))) return false;
  return usual_followers[static_cast<std::size_t>(letter - 'a')].find(to_lower(second)) !=
         std::string_view::npos;
}

bool looks_random(std::string_view piece) {
  std::size_t usual = 0;
  for (std::size_t i = 1; i < piece.size(); ++i) {
    if (is_usual_pair(piece[i - 1], piece[i])) ++usual;
  }
  if (usual * 2 >= piece.size() - 1) return false;

  std::array<unsigned, 128> counts{};
  double entropy = 0;
  for (const char c : piece) ++counts[static_cast<unsigned char>(c)];
  for (const char c : piece) {
    entropy += std::log2(static_cast<double>(piece.size()) / counts[static_cast<unsigned char>(c)]);
  }
  return entropy >= 2.5 * static_cast<double>(piece.size());
}

}  // namespace

std::size_t random_length(std::string_view text) {
  std::size_t total = 0;
  for (std::size_t start = 0, end = 0; start + shortest_piece <= text.size(); start = ++end) {
    while (end < text.size() && is_alnum(text[end])) ++end;
    const std::size_t size = end - start;
    if (size >= shortest_piece && looks_random(text.substr(start, size))) total += size;
  }
  return total;
}

std::string_view parent_of_random_labels(std::string_view host) {
  std::string_view parent;
  for (auto dot = host.find('.'); dot != std::string_view::npos; dot = host.find('.')) {
    const bool random = random_length(host.substr(0, dot)) > 0;
    host.remove_prefix(dot + 1);
    if (random) parent = host;
  }
  return parent;
}

}  // namespace egret
