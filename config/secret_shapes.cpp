#include "config/secret_shapes.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace egret::config {
namespace {

struct Shape {
  std::string_view prefix;
  std::string_view kind;
};

// The first that fits names the kind.
constexpr auto shapes = std::to_array<Shape>({
    {"ghp_", "a GitHub token"},
    {"gho_", "a GitHub token"},
    {"ghu_", "a GitHub token"},
    {"ghs_", "a GitHub token"},
    {"ghr_", "a GitHub token"},
    {"github_pat_", "a GitHub token"},
    {"glpat-", "a GitLab token"},
    {"sk-ant-", "an Anthropic key"},
    {"sk-", "an API key"},
    {"sk_live_", "a Stripe key"},
    {"sk_test_", "a Stripe key"},
    {"rk_live_", "a Stripe key"},
    {"xoxb-", "a Slack token"},
    {"xoxp-", "a Slack token"},
    {"xapp-", "a Slack token"},
    {"AKIA", "an AWS access key"},
    {"ASIA", "an AWS access key"},
    {"AIza", "a Google API key"},
    {"ya29.", "a Google token"},
    {"hf_", "a Hugging Face token"},
    {"npm_", "an npm token"},
    {"pypi-AgE", "a PyPI token"},
    {"dop_v1_", "a DigitalOcean token"},
    {"gsk_", "a Groq key"},
    {"hvs.", "a Vault token"},
    {"eyJ", "a JSON web token"},
});

constexpr std::size_t min_secret_length = 16;

bool is_word_byte(char c) { return is_alnum(c) || c == '_' || c == '-' || c == '.' || c == '+'; }

// The length of the run at the start of `text` in which every byte passes `test`.
std::size_t run_length(std::string_view text, bool (*test)(char)) {
  return static_cast<std::size_t>(std::find_if_not(text.begin(), text.end(), test) - text.begin());
}

// Takes the next word, or the next byte that is in none.
std::string_view take_word(std::string_view& text) {
  const auto word = text.substr(0, std::max<std::size_t>(1, run_length(text, is_word_byte)));
  text.remove_prefix(word.size());
  return word;
}

std::size_t longest_alnum_run(std::string_view word) {
  std::size_t longest = 0;
  std::size_t run = 0;
  for (const char c : word) longest = std::max(longest, run = is_alnum(c) ? run + 1 : 0);
  return longest;
}

bool has_any(std::string_view text, bool (*test)(char)) {
  return std::any_of(text.begin(), text.end(), test);
}

std::optional<std::string_view> kind_of_token(std::string_view word) {
  for (const auto& [prefix, kind] : shapes) {
    if (!word.starts_with(prefix)) continue;
    const auto rest = word.substr(prefix.size());
    // Names such as `npm_config_registry` and `sk-learn.example.com` are made of short words.
    const bool random =
        longest_alnum_run(rest) >= min_secret_length ||
        (has_any(rest, is_digit) && has_any(rest, is_upper) && has_any(rest, is_lower));
    if (rest.size() >= min_secret_length && random) return kind;
  }
  return std::nullopt;
}

bool may_be_secret(std::string_view word) {
  const bool mixed = has_any(word, is_upper) && has_any(word, is_lower);
  return kind_of_token(word) ||
         (longest_alnum_run(word) >= min_secret_length && (mixed || has_any(word, is_digit)));
}

// The `user:password` of the first URL in `text` that has one, or an empty view.
std::string_view url_password(std::string_view text) {
  for (auto at = text.find("://"); at != std::string_view::npos; at = text.find("://", at + 1)) {
    auto authority = text.substr(at + 3);
    authority = authority.substr(0, authority.find_first_of("/ \t\""));
    const auto user = authority.substr(0, authority.rfind('@'));
    if (user.size() < authority.size() && user.find(':') < user.size() - 1) return user;
  }
  return {};
}

// The value of the first `NAME: value` or `NAME=value` whose name is a secret's, or an empty view.
// Paths, variables, collections, aliases, sources and URLs only say where a secret is.
std::string_view named_secret(std::string_view line) {
  constexpr std::size_t shortest_password = 6;
  const auto take_quote = [&line] {
    const auto quote = line.substr(0, line.starts_with('"') || line.starts_with('\'') ? 1 : 0);
    line.remove_prefix(quote.size());
    return quote;
  };
  while (!line.empty()) {
    const auto name = take_word(line);
    take_quote();
    if ((!line.starts_with(": ") && !line.starts_with('=')) || !is_secret_name(name)) continue;
    line.remove_prefix(std::min(line.find_first_not_of(' ', 1), line.size()));
    const auto quote = take_quote();
    if (contains("/~.$<{[*&#", line.substr(0, 1))) continue;
    const auto value = line.substr(0, line.find_first_of(quote.empty() ? " \t,]}\"'" : quote));
    const bool is_place = contains(value, "://") || value.starts_with("vault:") ||
                          value.starts_with("env:") || value.starts_with("file:");
    if (value.size() >= shortest_password && !is_place) return value;
    line.remove_prefix(value.size());
  }
  return {};
}

bool is_line_of_key(std::string_view line) {
  const auto is_base64 = [](char c) { return is_alnum(c) || c == '+' || c == '/' || c == '='; };
  return line.size() >= 2 * min_secret_length && std::all_of(line.begin(), line.end(), is_base64) &&
         has_any(line, is_upper) && has_any(line, is_digit);
}

}  // namespace

std::optional<std::string_view> kind_of_unmistakable_secret(std::string_view line) {
  if (contains(line, "-----BEGIN") && contains(line, "PRIVATE KEY")) return "a private key";
  if (!url_password(line).empty()) return "a password in a URL";
  for (auto rest = line; !rest.empty();) {
    if (const auto kind = kind_of_token(take_word(rest))) return kind;
  }
  return std::nullopt;
}

std::optional<std::string_view> kind_of_secret(std::string_view line) {
  if (const auto kind = kind_of_unmistakable_secret(line)) return kind;
  if (!named_secret(line).empty()) return "a password or a key";
  return std::nullopt;
}

bool is_secret_name(std::string_view name) {
  std::string upper = "_" + to_upper(name);
  std::replace(upper.begin(), upper.end(), '-', '_');
  constexpr std::array endings{"_TOKEN",  "_SECRET", "PASSWORD", "_PASSWD",     "_PASS",
                               "_APIKEY", "_KEY",    "_PAT",     "_PASSPHRASE", "_CREDENTIAL"};
  return std::any_of(endings.begin(), endings.end(),
                     [&](const char* ending) { return upper.ends_with(ending); });
}

std::string without_secrets(std::string_view text) {
  std::string safe;
  while (!text.empty()) {
    const auto password = url_password(text);
    const auto end =
        password.empty() ? text.size() : static_cast<std::size_t>(password.data() - text.data());
    for (auto before = text.substr(0, end); !before.empty();) {
      const auto word = take_word(before);
      safe += may_be_secret(word) ? "[hidden]" : word;
    }
    if (!password.empty()) safe += "[hidden]";
    text.remove_prefix(end + password.size());
  }
  return safe;
}

std::string without_plain_secrets(std::string_view line) {
  if (is_line_of_key(trim(line))) return "[hidden]";
  if (!kind_of_secret(line)) return std::string(line);
  std::string safe;
  for (auto value = named_secret(line); !value.empty(); value = named_secret(line)) {
    const auto start = static_cast<std::size_t>(value.data() - line.data());
    safe.append(line.substr(0, start)).append("[hidden]");
    line.remove_prefix(start + value.size());
  }
  return without_secrets(safe.append(line));
}

}  // namespace egret::config
