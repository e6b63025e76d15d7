#include "policy/rule.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "config/secret_shapes.h"
#include "policy/deep/deep_rule.h"
#include "policy/preset.h"

namespace egret::policy {
namespace {

constexpr std::string_view misplaced_preset =
    "a preset goes in `allow`, or is a credential's `preset`; write a rule here";
constexpr std::string_view misplaced_deep_rule =
    "only a rule under `allow`, `ask` or `deny` can look into requests; write a host, methods and "
    "paths here";

Error rule_too_long() { return error("a rule is limited to {} bytes", max_rule_bytes); }

template <typename T>
Result<T> placed_at(const config::Node& node, Result<T> result) {
  if (!result) return node.error(result.error().message);
  return result;
}

// An empty list would mean "any", which is never what its writer meant.
Result<std::vector<config::Node>> items_if_named(const config::Node& rule, std::string_view key) {
  EGRET_ASSIGN(auto items, rule[key].items());
  EGRET_ASSIGN(const auto entries, rule.entries());
  for (const auto& entry : entries) {
    if (!items.empty() || !iequals(entry.name, key)) continue;
    return entry.key.error(
        fmt::format(R"("{}" is empty; list some, or remove the key to mean any)", key));
  }
  return items;
}

// Text that would pass for a host, or a host and a path, but was surely meant as something else.
// With `https://` before it, it is taken at its word.
std::optional<Error> mistaken_target(std::string_view target) {
  const auto word = target.substr(0, target.find(','));
  const bool shouted = std::all_of(word.begin(), word.end(), is_upper);
  if (is_method_name(word) || (shouted && nearest_method(word))) {
    return error(
        R"("{}" is a method, and a host must follow it; within [ ], YAML splits a rule at each )"
        R"(comma, so put the whole rule in quotes, like "PUT,DELETE example.com")",
        printable(target));
  }
  constexpr std::array answers{"true", "false", "yes", "no", "on", "off", "all", "any", "none"};
  const auto is_target = [target](std::string_view answer) { return iequals(answer, target); };
  if (std::any_of(answers.begin(), answers.end(), is_target) ||
      parse_number<std::uint16_t>(target)) {
    return error(R"("{}" is not a rule; write a host such as api.example.com, or "**" for all)",
                 target);
  }
  if (contains(target, "/") && Cidr::parse(target)) {
    return error("a rule names one host, not a range; a range belongs in `upstream.allow_cidrs`");
  }
  return std::nullopt;
}

}  // namespace

Result<Rule> Rule::parse(std::string_view text, Effect effect) {
  if (text.size() > max_rule_bytes) return rule_too_long();
  text = trim(text);
  if (text.empty()) return error("the rule is empty; write one like GET api.example.com/v1/**");

  if (text.starts_with('-')) {
    return error(R"(a rule cannot start with "-"; in a list, put a space after the "-")");
  }
  if (contains(text, " - ")) {
    return error("two items of a list have run together; indent each \"-\" alike, on its own line");
  }

  if (preset_name_in(text)) return error("{}", misplaced_preset);
  if (is_deep_rule(text)) return error("{}", misplaced_deep_rule);
  for (const Carriage carriage : {Carriage::tcp, Carriage::passthrough}) {
    const std::string prefix = fmt::format("{}:", name_of(carriage));
    if (!istarts_with(text, prefix)) continue;
    auto tunnel = parse_tunnel(carriage, trim(text.substr(prefix.size())), effect);
    if (!tunnel) return Error{config::without_secrets(tunnel.error().message)};
    return tunnel;
  }

  Rule rule(effect);
  const std::size_t target = text.find_last_of(" \t") + 1;
  Status status = target == 0 ? Status{} : rule.methods_.add(text.substr(0, target));
  if (status) status = rule.parse_target(text.substr(target));
  if (!status) return Error{config::without_secrets(status.error().message)};
  rule.text_ = rule.canonical_text();
  return rule;
}

Result<Rule> Rule::parse_tunnel(Carriage carriage, std::string_view authority, Effect effect) {
  const std::string_view word = name_of(carriage);
  if (effect != Effect::grant) return error("`{}` is only for `allow`; deny HOST[:PORT]", word);
  if (istarts_with(authority, "https://")) authority.remove_prefix(authority.find("//"));
  if (authority.starts_with("//")) authority.remove_prefix(2);
  if (authority.ends_with('/')) authority.remove_suffix(1);
  if (authority.find_first_of("/ \t") != std::string_view::npos) {
    return error("egret cannot see methods or paths in a `{}` rule; write HOST:PORT alone", word);
  }
  Rule rule(effect);
  rule.carriage_ = carriage;
  rule.scheme_ = Scheme::https;
  if (!parse_number<unsigned>(authority)) EGRET_TRY(rule.parse_authority(authority));
  if (rule.host_.text().empty() || (carriage == Carriage::tcp && !rule.port_)) {
    return error("write `{}` with a host and a port, like {}:db.example.com:5432", word, word);
  }
  rule.port_ = rule.port_.value_or(default_port(Scheme::https));
  rule.text_ = fmt::format("{}:{}:{}", word, rule.host_.text(), *rule.port_);
  return rule;
}

Status Rule::parse_target(std::string_view target) {
  if (auto mistake = mistaken_target(target)) return *mistake;
  const auto slash = target.find('/');
  const bool is_url =
      slash != std::string_view::npos && slash > 0 && target.substr(slash - 1).starts_with("://");
  if (istarts_with(target, "http://")) {
    scheme_ = Scheme::http;
  } else if (is_url && !istarts_with(target, "https://")) {
    return error(
        "a rule's URL starts with https:// or http://; for a WebSocket, write "
        "WEBSOCKET HOST[/PATH]");
  }
  if (is_url) target.remove_prefix(slash + 2);

  const auto authority = target.substr(0, target.find_first_of("/?#"));
  EGRET_TRY(parse_authority(authority));
  if (effect_ == Effect::grant) {
    scheme_ = scheme_.value_or(Scheme::https);
    port_ = port_.value_or(default_port(*scheme_));
  }

  // A browser ends a site's URL with a slash, and whoever pastes it means the site.
  const auto path = target.substr(authority.size());
  if (path.empty() || (path == "/" && (is_url || effect_ == Effect::restrict))) return {};
  EGRET_ASSIGN(path_, PathPattern::parse(path == "//" ? "/" : path.starts_with('/') ? path : "/?"));
  return {};
}

Status Rule::parse_authority(std::string_view authority) {
  if (authority.empty())
    return error("the rule names no host; write one like api.example.com/v1/**");
  if (contains(authority, "@")) {
    return error("a rule cannot hold a user or a password; remove them, and use `credentials`");
  }
  if (contains(authority, ",")) return error("a rule names one host; write a rule for each");

  AuthorityText parts{authority, std::nullopt};
  if (!IpAddress::parse(authority)) {
    EGRET_ASSIGN(parts, AuthorityText::split(authority));
  }
  port_ = parts.port;
  // Whoever denies `*` means every host, not only those with one label.
  const bool everything = (parts.host == "*" || parts.host == "*.") && effect_ == Effect::restrict;
  EGRET_ASSIGN(host_, HostPattern::parse(everything ? "**" : parts.host));
  return {};
}

std::string Rule::canonical_text() const {
  std::string target = host_.text();
  const bool usual_port = effect_ == Effect::grant && port_ == default_port(*scheme_);
  if (port_ && !usual_port) target += fmt::format(":{}", *port_);
  // Where a lone slash would mean the whole host, two name the root alone.
  const bool http = scheme_ == Scheme::http;
  const bool root = path_.text() == "/" && (http || effect_ == Effect::restrict);
  target += root ? "//" : path_.text();

  const auto* scheme = http ? "http://" : mistaken_target(target) ? "https://" : "";
  return fmt::format("{}{}{}{}", methods_.text(), methods_.any() ? "" : " ", scheme, target);
}

Result<std::vector<Rule>> Rule::read(const config::Node& node, Effect effect) {
  if (node.is_map()) {
    EGRET_TRY(expect_keys_of_long_form(node));
    if (is_deep_rule(node)) return node.error(misplaced_deep_rule);
    return read_places(node, effect);
  }
  if (node.is_list()) {
    return node.error("a rule cannot be a list; put one that starts with [ in quotes");
  }
  if (!node.present())
    return node.error("a rule is missing after the last \"-\"; write or remove it");
  EGRET_ASSIGN(const std::string text, node.text());
  EGRET_ASSIGN(Rule rule, placed_at(node, parse(text, effect)));
  rule.position_ = node.position();
  return std::vector{std::move(rule)};
}

Status Rule::expect_keys_of_long_form(const config::Node& node) {
  if (node["preset"].present()) return node.error(misplaced_preset);
  return node.expect_keys({"host",           "methods", "paths", "rate",    "record",  "tcp",
                           "passthrough",    "preset",  "query", "headers", "body",    "models",
                           "provider_tools", "git",     "push",  "delete",  "mcp",     "tools",
                           "resources",      "prompts", "pin",   "graphql", "queries", "mutations",
                           "subscriptions"});
}

Result<std::vector<Rule>> Rule::read_places(const config::Node& node, Effect effect) {
  for (const Carriage carriage : {Carriage::tcp, Carriage::passthrough}) {
    const config::Node place = node[name_of(carriage)];
    if (!place.present()) continue;
    EGRET_ASSIGN(const auto entries, node.entries());
    if (entries.size() > (node["rate"].present() ? 2 : 1))
      return node.error("a tcp or passthrough rule takes no other key but `rate`");
    EGRET_ASSIGN(const std::string text, place.text());
    EGRET_ASSIGN(Rule rule,
                 placed_at(place, parse(fmt::format("{}:{}", name_of(carriage), text), effect)));
    rule.position_ = node.position();
    return std::vector{std::move(rule)};
  }

  const config::Node host = node["host"];
  EGRET_ASSIGN(const std::string target, host.text());
  EGRET_ASSIGN(Rule rule, placed_at(host, parse(target, effect)));
  if (rule.carriage_ != Carriage::http) return host.error(R"(write it without "host")");
  if (!rule.methods_.any()) return host.error(R"("host" takes no methods; list them in "methods")");
  rule.position_ = node.position();

  EGRET_ASSIGN(const auto methods, items_if_named(node, "methods"));
  for (const auto& method : methods) {
    EGRET_ASSIGN(const std::string names, method.text());
    EGRET_TRY(placed_at(method, rule.methods_.add(names)));
  }
  EGRET_ASSIGN(const auto paths, items_if_named(node, "paths"));
  if (!paths.empty() && !rule.path_.any() && rule.path_.text() != "/") {
    return host.error(R"("host" has a path, and so has "paths"; move it to "paths")");
  }
  std::vector<Rule> rules;
  for (const auto& path : paths) {
    EGRET_ASSIGN(const std::string text, path.text());
    if (text.size() > max_rule_bytes) return path.error(rule_too_long().message);
    EGRET_ASSIGN(rule.path_, placed_at(path, PathPattern::parse(trim(text))));
    rules.push_back(rule);
  }
  if (rules.empty()) rules.push_back(rule);
  for (Rule& each : rules) each.text_ = each.canonical_text();
  return rules;
}

Rule Rule::labelled(std::string text, std::string_view position) const {
  Rule rule = *this;
  rule.text_ = std::move(text);
  rule.position_ = position;
  return rule;
}

Rule Rule::from_preset(std::string_view name, std::string_view position) const {
  Rule rule = *this;
  rule.preset_ = name;
  rule.position_ = position;
  return rule;
}

bool Rule::covers(const Destination& destination) const {
  return (!scheme_ || scheme_ == destination.scheme) && (!port_ || port_ == destination.port) &&
         host_.matches(destination.host);
}

}  // namespace egret::policy
