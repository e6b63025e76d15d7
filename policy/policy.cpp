#include "policy/policy.h"

#include <algorithm>
#include <array>

#include "base/encoding.h"
#include "policy/deep/deep_rule.h"

namespace egret::policy {
namespace {

// A server on a usual port is taken to be on both.
bool is_same_server(const Destination& server, const Destination& other) {
  const auto is_usual = [](std::uint16_t port) {
    return port == default_port(Scheme::https) || port == default_port(Scheme::http);
  };
  return (server.host == other.host || (server.host.is_loopback() && other.host.is_loopback())) &&
         (server.port == other.port || (is_usual(server.port) && is_usual(other.port)));
}

// The rules through which a request may leave.
std::array<const RuleSet*, 4> openings_of(const Policy& policy) {
  return {&policy.allow, &policy.ask, &policy.deep_allow.places(), &policy.deep_ask.places()};
}

}  // namespace

// Of two like verdicts, one that a rule gave is the stricter: no `allow` rule would change it.
bool Decision::is_stricter_than(const Decision& other) const {
  if (verdict != other.verdict) return verdict < other.verdict;
  if (allowed()) return is_observed && !other.is_observed;
  return reason != "no_rule" && other.reason == "no_rule";
}

bool Decision::beats_as_base(const Decision& project) const {
  return is_stricter_than(project) ||
         (verdict == project.verdict && !allowed() && project.reason == "no_rule");
}

Decision Decision::under_base(Decision base) const {
  base.is_by_base = true;
  const bool yields = base.beats_as_base(*this);
  Decision both = yields ? base : *this;
  std::ranges::copy(yields ? deep_rules : base.deep_rules, std::back_inserter(both.deep_rules));
  return both;
}

std::size_t Rate::uses(const Query& query, const Decision& decision) const {
  if (deep_rule)
    return static_cast<std::size_t>(std::ranges::count(decision.deep_rules, deep_rule.get()));
  // A preset gains its mirrors' rules later.
  const bool by_preset =
      !preset.empty() && decision.rule != nullptr && decision.rule->preset() == preset;
  return by_preset || rules.match(query) != nullptr ? 1 : 0;
}

Result<std::string> Policy::allow_typed(std::string_view text) {
  if (seal) return *seal;
  if (const auto name = preset_name_in(text)) {
    EGRET_ASSIGN(const Preset preset, Preset::named(*name));
    add_preset(preset);
    return "preset:" + preset.name;
  }
  EGRET_ASSIGN(const auto deep, DeepRule::parse(text, Effect::grant));
  if (deep) {
    deep_allow.add(deep);
    return deep->label().text();
  }
  EGRET_ASSIGN(const Rule rule, Rule::parse(text, Effect::grant));
  allow.add(rule);
  return rule.text();
}

void Policy::add_preset(Preset preset) {
  if (has_preset(preset.name)) return;
  for (const Rule& rule : preset.rules) allow.add(rule);
  for (const auto& rule : preset.deep_rules) deep_allow.add(rule);
  presets.push_back(std::move(preset));
}

bool Policy::has_preset(std::string_view name) const {
  return std::ranges::find(presets, name, &Preset::name) != presets.end();
}

void Policy::allow_host_port(std::uint16_t port) {
  const Endpoint place{IpAddress::loopback(), port};
  allow.add(*Rule::parse("tcp:" + place.text(), Effect::grant));
  upstream.hosts[place.address.text()][port] = place;
}

Decision Policy::decide_by_plain_rules(const Query& query) const {
  if (const Rule* rule = deny.match(query)) return {Verdict::deny, "deny_rule", rule};
  // Addresses are vetted by the project's `upstream` alone, which the base has had its say in.
  if (!is_base && upstream.refuses_as_typed(query.destination))
    return {Verdict::deny, "private_address"};
  if (approval_server && is_same_server(*approval_server, query.destination))
    return {Verdict::deny, "approval_server"};
  if (query.carriage != Carriage::http) {
    if (const Rule* rule = deep_deny.places().match(query))
      return {Verdict::deny, "deny_rule", rule};
    if (const Rule* rule = deep_ask.places().match(query)) return {Verdict::ask, "ask_rule", rule};
    // Within one policy such a tunnel is an error. A base cannot know of a project's.
    for (const Rule& place : deep_allow.places().rules()) {
      if (place.preset().empty() && place.host().matches(query.destination.host))
        return {Verdict::deny, "deny_rule", &place};
    }
  }
  if (const Rule* rule = ask.match(query)) return {Verdict::ask, "ask_rule", rule};
  if (const Rule* rule = allow.match(query)) return {Verdict::allow, "", rule};
  return {};
}

Decision Policy::decide_by_mode(std::optional<Query> query) const {
  switch (mode) {
    case Mode::ask: return {query && quiet.match(*query) != nullptr ? Verdict::deny : Verdict::ask};
    case Mode::observe: return {.verdict = Verdict::allow, .is_observed = true};
    case Mode::defer: return {Verdict::allow, ""};
    case Mode::enforce: break;
  }
  return {};
}

Decision Policy::decide(const Query& query) const {
  Decision decision = decide_by_plain_rules(query);
  if (decision.reason == "no_rule") {
    const Rule* place = deep_allow.places().match(query);
    if (place == nullptr) place = deep_ask.places().match(query);
    decision = place != nullptr ? Decision{Verdict::allow, "", place} : decide_by_mode(query);
  }
  return base ? decision.under_base(base->decide(query)) : decision;
}

bool Policy::may_ask() const {
  return mode == Mode::ask || !ask.rules().empty() || !deep_ask.empty() || dlp.may_ask() ||
         (base && base->may_ask());
}

std::vector<const Rule*> Policy::listed(Verdict verdict) const {
  const auto [plain, deep] = verdict == Verdict::allow ? std::pair(&allow, &deep_allow)
                             : verdict == Verdict::ask ? std::pair(&ask, &deep_ask)
                                                       : std::pair(&deny, &deep_deny);
  std::vector<const Rule*> rules;
  for (const Rule& rule : plain->rules()) rules.push_back(&rule);
  for (const auto& rule : deep->rules()) {
    for (const Rule& place : rule->places) {
      if (!rule->endpoint || &place == &rule->label()) rules.push_back(&place);
    }
  }
  return rules;
}

bool Policy::expects(const Destination& destination) const {
  return mode == Mode::observe ||
         std::ranges::any_of(openings_of(*this), [&destination](const RuleSet* rules) {
           return rules->covers(destination);
         });
}

std::vector<std::uint16_t> Policy::ports_for(const Host& host) const {
  std::vector<std::uint16_t> ports;
  for (const RuleSet* rules : openings_of(*this))
    std::ranges::copy(rules->ports_for(host), std::back_inserter(ports));
  return ports;
}

Carriage Policy::carriage_to(const Destination& destination) const {
  for (const Carriage carriage : {Carriage::passthrough, Carriage::tcp}) {
    if (allow.match({"", destination, "", carriage}) != nullptr) return carriage;
  }
  return Carriage::http;
}

std::string suggest_rule(const Query& query) {
  if (!is_method_name(query.method) || !query.path.starts_with('/')) return "";
  const Destination& destination = query.destination;
  const bool http = destination.scheme == Scheme::http;
  std::string text =
      fmt::format("{} {}{}", query.method, http ? "http://" : "https://", destination.authority());

  // The agent chose this path, so nothing in it may act as a wildcard or divide the rule.
  for (const char c : query.path.substr(0, max_rule_bytes)) {
    text +=
        c > ' ' && c <= '~' && c != '*' && c != '{' ? std::string(1, c) : percent_encode({&c, 1});
  }
  if (query.path == "/") text += '/';  // In a URL, a lone slash means the whole host.

  auto rule = Rule::parse(text, Effect::grant);
  if (!rule) return "";
  RuleSet alone(Effect::grant);
  alone.add(std::move(*rule));
  const Rule* allowing = alone.match(query);
  return allowing != nullptr ? allowing->text() : "";
}

}  // namespace egret::policy
