// Deep rules from their long and short forms.
#include <algorithm>
#include <array>

#include "base/text.h"
#include "config/secret_shapes.h"
#include "policy/deep/deep_rule.h"
#include "policy/deep/model.h"
#include "policy/deep/places.h"

namespace egret::policy {
namespace {

constexpr std::array endpoints{Subject::git, Subject::mcp, Subject::graphql};

bool is_condition_key(std::string_view key) {
  return iequals(key, "query") || iequals(key, "headers") || iequals(key, "body");
}

// `git:8080/path` is a host and its port.
std::optional<Subject> endpoint_starting(std::string_view text) {
  const auto colon = text.find(':');
  if (colon == std::string_view::npos) return std::nullopt;
  const std::string_view rest = text.substr(colon + 1);
  if (parse_number<unsigned>(rest.substr(0, rest.find_first_of("/ ")))) return std::nullopt;
  for (const Subject endpoint : endpoints) {
    if (iequals(text.substr(0, colon), key_of(endpoint))) return endpoint;
  }
  return std::nullopt;
}

std::string_view last_word_of(std::string_view text) {
  const auto space = text.find_last_of(" \t");
  return space == std::string_view::npos ? "" : text.substr(space + 1);
}

std::optional<Act::Kind> kind_set_by(std::string_view word) {
  return contains(word, "=") ? kind_named_under(word.substr(0, word.find('='))) : std::nullopt;
}

Status check_kind(const DeepRule& rule, Act::Kind kind) {
  const std::string_view wanted = key_of(Act{kind}.subject());
  if (wanted == (rule.endpoint ? key_of(*rule.endpoint) : "")) return {};
  return error("`{}` belongs in a rule with `{}`", key_of(kind), wanted.empty() ? "host" : wanted);
}

Result<std::string> canonical_ref(std::string_view typed) {
  if (typed == "*" || typed == "**") return "refs/**";
  const std::string ref =
      fmt::format("{}{}", typed.starts_with("refs/") ? "" : "refs/heads/", typed);
  const auto is_bad = [](std::string_view part) {
    return part.empty() || part.find_first_of(" ~^:?[\\") != std::string_view::npos ||
           (part != "**" && contains(part, "**"));
  };
  if (std::ranges::none_of(split(ref, '/'), is_bad)) return ref;
  return error(R"("{}" is no ref; write one like main, agent/** or refs/tags/v*)", typed);
}

Result<std::string> canonical_name(Act::Kind kind, std::string_view typed) {
  typed = trim(typed);
  if (typed.empty() || typed.size() > max_rule_bytes || printable(typed) != typed)
    return error("a name under `{}` is one line of 1 to {} bytes", key_of(kind), max_rule_bytes);
  if (Act{kind}.subject() == Subject::git) return canonical_ref(typed);
  if (kind != Act::Kind::resource && contains(typed, ","))
    return error("write each name as an item of its own, like [one, two]");
  if (kind == Act::Kind::model && typed.starts_with("models/"))
    typed.remove_prefix(typed.find('/') + 1);
  const auto is_meant = [typed](std::string_view name) { return glob_matches(typed, name); };
  if (kind == Act::Kind::provider_tool && std::ranges::none_of(provider_tool_names, is_meant))
    return error("a provider's tool is one of {}", fmt::join(provider_tool_names, ", "));
  return std::string(typed);
}

Result<ActPattern> read_act_pattern(const config::Node& item, Act::Kind kind, Effect effect) {
  ActPattern pattern;
  const bool is_long = item.is_map() && kind == Act::Kind::tool;
  if (is_long) {
    EGRET_TRY(item.expect_keys({"name", "arguments"}));
    EGRET_ASSIGN(pattern.arguments, Conditions::read(item["arguments"], effect));
    if (pattern.arguments.empty() && item.entries()->size() > 1)
      return item.error(R"("arguments" is empty; list some, or remove it)");
  }
  const config::Node named = is_long ? item["name"] : item;
  EGRET_ASSIGN(const std::string text, named.text());
  auto name = canonical_name(kind, text);
  if (!name) return named.error(name.error().message);
  pattern.name = std::move(*name);
  return pattern;
}

// Under `deny`, a rule that names nothing covers everything, which an empty list never means.
Status read_act_names(const config::Entry& entry, Act::Kind kind, DeepRule& rule) {
  if (const Status fits = check_kind(rule, kind); !fits)
    return entry.key.error(fits.error().message);
  EGRET_ASSIGN(const auto items, entry.value.items());
  if (items.empty() && (rule.effect == Effect::restrict || kind == Act::Kind::model))
    return entry.key.error(fmt::format(R"("{}" is empty; list some, or remove it)", key_of(kind)));
  for (const config::Node& item : items) {
    EGRET_ASSIGN(ActPattern pattern, read_act_pattern(item, kind, rule.effect));
    rule.names[kind].push_back(std::move(pattern));
  }
  return {};
}

Status read_condition_key(const config::Entry& entry, DeepRule& rule) {
  const bool is_body = iequals(entry.name, "body");
  if (is_body ? rule.endpoint == Subject::git : rule.local_server.has_value())
    return entry.key.error(fmt::format("such a request has no `{}` to test", to_lower(entry.name)));
  Conditions& conditions = is_body                        ? rule.body
                           : iequals(entry.name, "query") ? rule.query
                                                          : rule.headers;
  EGRET_ASSIGN(conditions, Conditions::read(entry.value, rule.effect));
  if (!conditions.empty()) return {};
  return entry.key.error(
      fmt::format(R"("{}" is empty; list some conditions, or remove it)", to_lower(entry.name)));
}

Status read_terms(const config::Node& node, DeepRule& rule) {
  EGRET_ASSIGN(const auto entries, node.entries());
  for (const config::Entry& entry : entries) {
    if (const auto kind = kind_named_under(entry.name)) {
      EGRET_TRY(read_act_names(entry, *kind, rule));
    } else if (is_condition_key(entry.name)) {
      EGRET_TRY(read_condition_key(entry, rule));
    } else if (iequals(entry.name, "pin")) {
      if (rule.endpoint != Subject::mcp || rule.effect != Effect::grant)
        return entry.key.error("`pin` belongs in a rule with `mcp`, under `allow`");
      EGRET_ASSIGN(rule.pins, entry.value.boolean());
    }
  }
  return {};
}

// Values are left out, since one may be a secret.
std::string terms_text(const DeepRule& rule) {
  std::string text;
  std::vector<std::string> tested;
  for (const auto& [kind, patterns] : rule.names) {
    for (const ActPattern& pattern : patterns) {
      text += &pattern == patterns.data() ? fmt::format(" {}=", key_of(kind)) : ",";
      text += pattern.name;
      for (const Condition& condition : pattern.arguments.all())
        tested.push_back(fmt::format("{}.{}", pattern.name, condition.name));
    }
  }
  for (const auto& [key, conditions] :
       {std::pair{"query", &rule.query}, {"headers", &rule.headers}, {"body", &rule.body}}) {
    for (const Condition& condition : conditions->all())
      tested.push_back(fmt::format("{}.{}", key, condition.name));
  }
  return tested.empty() ? text : fmt::format("{} (testing {})", text, fmt::join(tested, ", "));
}

// The text of the endpoint, with its key.
Result<std::string> place_at_endpoint(DeepRule& rule, Subject endpoint, std::string_view target) {
  EGRET_ASSIGN(Places places, Places::of(endpoint, target, rule.effect));
  rule.endpoint = endpoint;
  rule.local_server = std::move(places.local_server);
  rule.places = rule.effect == Effect::grant ? std::move(places.exact) : places.broad;
  if (rule.effect == Effect::grant) rule.surroundings = std::move(places.broad);
  return fmt::format("{}:{}", key_of(endpoint), places.text);
}

// `endpoint` is empty if each place stands for itself.
Result<DeepRule::Shared> finished(DeepRule rule, std::string_view endpoint,
                                  std::string_view position) {
  const std::string terms = terms_text(rule);
  for (Rule& place : rule.places) {
    if (place.carriage() != Carriage::http)
      return error("egret cannot see into a tunnel; write a rule with no `tcp` or `passthrough`");
    if (rule.effect == Effect::grant && rule.names.contains(Act::Kind::model))
      rule.surroundings.push_back(broadened(place));
    place =
        place.labelled(std::string(endpoint.empty() ? place.text() : endpoint) + terms, position);
  }
  return std::make_shared<const DeepRule>(std::move(rule));
}

Result<DeepRule::Shared> parse_deep_rule(std::string_view text, Effect effect) {
  if (text.size() > max_rule_bytes) return error("a rule is limited to {} bytes", max_rule_bytes);
  std::vector<std::string_view> terms;
  for (text = trim(text); kind_set_by(last_word_of(text));) {
    terms.insert(terms.begin(), last_word_of(text));
    text = trim(text.substr(0, text.size() - terms.front().size()));
  }
  DeepRule rule{.effect = effect};
  std::string place;
  if (const auto endpoint = endpoint_starting(text)) {
    EGRET_ASSIGN(place, place_at_endpoint(rule, *endpoint, text.substr(text.find(':') + 1)));
  } else {
    EGRET_ASSIGN(Rule plain, Rule::parse(text, effect));
    rule.places.push_back(std::move(plain));
  }
  for (const std::string_view term : terms) {
    const Act::Kind kind = kind_set_by(term).value();
    EGRET_TRY(check_kind(rule, kind));
    for (const std::string_view typed : split(term.substr(term.find('=') + 1), ',')) {
      EGRET_ASSIGN(std::string name, canonical_name(kind, typed));
      rule.names[kind].push_back({std::move(name)});
    }
  }
  return finished(std::move(rule), place, "");
}

Result<std::string> read_places(const config::Node& node, DeepRule& rule) {
  EGRET_ASSIGN(const auto entries, node.entries());
  const config::Entry* first = nullptr;
  for (const config::Entry& entry : entries) {
    const std::string key = to_lower(entry.name);
    const bool says_where =
        endpoint_starting(key + ":") || key == "host" || key == "tcp" || key == "passthrough";
    if (says_where && first != nullptr)
      return entry.key.error(
          fmt::format("this rule has `{}` already; start another with -", to_lower(first->name)));
    if (says_where) first = &entry;
  }
  const auto endpoint = first != nullptr ? endpoint_starting(first->name + ":") : std::nullopt;
  if (!endpoint) {
    EGRET_ASSIGN(rule.places, Rule::read_places(node, rule.effect));
    return "";
  }
  for (const char* key : {"methods", "paths"}) {
    if (node[key].present())
      return node[key].error(fmt::format("`{}` belongs in a rule with `host`", key));
  }
  EGRET_ASSIGN(const std::string target, first->value.text());
  auto place = place_at_endpoint(rule, *endpoint, target);
  if (!place) return first->value.error(place.error().message);
  return place;
}

}  // namespace

bool is_deep_rule(std::string_view text) {
  return endpoint_starting(trim(text)) || kind_set_by(last_word_of(trim(text)));
}

bool is_deep_rule(const config::Node& node) {
  if (node.is_scalar()) return is_deep_rule(*node.text());
  return node.is_map() && std::ranges::any_of(*node.entries(), [](const config::Entry& entry) {
           return endpoint_starting(entry.name + ":") || kind_named_under(entry.name) ||
                  is_condition_key(entry.name) || iequals(entry.name, "pin");
         });
}

Result<DeepRule::Shared> DeepRule::parse(std::string_view text, Effect effect) {
  if (!is_deep_rule(text)) return nullptr;
  auto rule = parse_deep_rule(text, effect);
  if (!rule) return Error{config::without_secrets(rule.error().message)};
  return rule;
}

Result<DeepRule::Shared> DeepRule::read(const config::Node& node, Effect effect) {
  if (!is_deep_rule(node)) return nullptr;
  if (node.is_scalar()) {
    const auto parsed = parse(*node.text(), effect);
    if (!parsed) return node.error(parsed.error().message);
    DeepRule rule = **parsed;
    for (Rule& place : rule.places) place = place.labelled(place.text(), node.position());
    return std::make_shared<const DeepRule>(std::move(rule));
  }
  EGRET_TRY(Rule::expect_keys_of_long_form(node));
  DeepRule rule{.effect = effect};
  EGRET_ASSIGN(const std::string place, read_places(node, rule));
  EGRET_TRY(read_terms(node, rule));
  auto whole = finished(std::move(rule), place, node.position());
  if (!whole) return node.error(whole.error().message);
  return whole;
}

Result<DeepRule::Shared> DeepRule::read_for_preset(const config::Node& node,
                                                   const std::vector<Rule>& rules) {
  if (!is_deep_rule(node)) return nullptr;
  const auto calls_model = [](const Rule& rule) {
    return rule.covers_method("POST") && is_model_path(rule.path().text());
  };
  if (std::ranges::none_of(rules, calls_model))
    return node.error("`models` and `provider_tools` are for the preset of a model's API");
  DeepRule rule{.places = rules};
  EGRET_TRY(read_terms(node, rule));
  return finished(std::move(rule), "", node.position());
}

}  // namespace egret::policy
