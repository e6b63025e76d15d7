#include "policy/draft/item.h"

#include <algorithm>

#include "base/text.h"
#include "config/spelling.h"
#include "policy/path_readings.h"
#include "policy/policy.h"

namespace egret::policy {

void DraftItem::add_value(std::string_view key, std::string_view value) {
  lines.push_back(fmt::format("{}: {}", key, config::quoted_if_needed(value)));
}

void DraftItem::add_list(std::string_view key, const std::vector<std::string>& values) {
  constexpr std::size_t longest_line = 90;
  std::vector<std::string> spelt;
  spelt.reserve(values.size());
  for (const std::string& value : values) spelt.push_back(config::quoted_if_needed(value, true));
  std::string line = fmt::format("{}: [{}]", key, fmt::join(spelt, ", "));
  if (line.size() <= longest_line) return lines.push_back(std::move(line));
  lines.push_back(fmt::format("{}:", key));
  for (const std::string& value : spelt) lines.push_back("  - " + value);
}

std::optional<std::string> literal_origin(const Destination& destination) {
  const auto is_plain = [](char c) { return is_alnum(c) || contains("-_.:", {&c, 1}); };
  const std::string& host = destination.host.text();
  if (host.empty() || !std::ranges::all_of(host, is_plain)) return std::nullopt;
  // A host of one label may also be a word that a rule gives meaning to, such as `stdio`.
  const bool is_bare = destination.scheme == Scheme::https && contains(host, ".");
  std::string origin = is_bare ? destination.authority() : destination.url();
  const auto rule = Rule::parse(origin, Effect::grant);
  if (!rule || !rule->covers(destination)) return std::nullopt;
  return origin;
}

std::optional<std::string> literal_path(const Query& query) {
  // The rest of a rule is left for its methods, its host, and what a `git` rule adds.
  constexpr std::size_t longest = max_rule_bytes - 512;
  const auto is_plain = [](char c) { return is_alnum(c) || contains("/-._~@:+=", {&c, 1}); };
  if (!is_method_name(query.method) || std::ranges::any_of(query.method, is_lower) ||
      !query.path.starts_with('/') || query.path.size() > longest) {
    return std::nullopt;
  }
  if (is_plain_path(query.path) && std::ranges::all_of(query.path, is_plain))
    return std::string(query.path);
  const auto rule = Rule::parse(suggest_rule(query), Effect::grant);
  if (!rule || rule->path().any() || rule->path().text().size() > longest) return std::nullopt;
  return rule->path().text();
}

std::string rule_target(std::string_view origin, std::string_view path) {
  // In a URL, a lone slash means the whole host.
  return fmt::format("{}{}", origin, path == "/" && contains(origin, "://") ? "//" : path);
}

}  // namespace egret::policy
