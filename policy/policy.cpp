#include "policy/policy.h"

#include <algorithm>

#include "base/duration.h"
#include "base/encoding.h"

namespace egret::policy {
namespace {

Status read_rate(const config::Node& item, const std::vector<Rule>& rules,
                 const std::string& preset, Policy& policy) {
  const config::Node node = item["rate"];
  if (node.is_blank()) return {};
  Rate rate{.subject = preset.empty() ? "" : "preset:" + preset, .preset = preset};
  EGRET_ASSIGN(rate.cap, Cap::read(node, Measure::requests));
  if (rate.cap.period.count() == 0) return node.error("a rate needs a period, like 10/min");
  for (const Rule& rule : rules) {
    rate.rules.add(rule);
    if (preset.empty()) rate.subject += (rate.subject.empty() ? "" : ", ") + rule.text();
  }
  policy.rates.push_back(std::move(rate));
  return {};
}

Status read_allow_item(const config::Node& item, Policy& policy) {
  EGRET_ASSIGN(auto preset, Preset::read(item));
  if (preset) {
    EGRET_TRY(read_rate(item, preset->rules, preset->name, policy));
    policy.add_preset(std::move(*preset));
    return {};
  }
  EGRET_ASSIGN(auto rules, Rule::read(item, Effect::grant));
  EGRET_TRY(read_rate(item, rules, "", policy));
  std::string_view record;
  if (item["record"].present()) {
    EGRET_ASSIGN(record, item["record"].one_of({"hash", "body"}));
  }
  for (Rule& rule : rules) {
    if (!record.empty()) policy.hashed.add(rule);
    if (record == "body") policy.kept.add(rule);
    policy.allow.add(std::move(rule));
  }
  return {};
}

Status read_ask_item(const config::Node& item, Policy& policy) {
  if (item["record"].present()) return item["record"].error("`record` is for a rule under `allow`");
  EGRET_ASSIGN(auto rules, Rule::read(item, Effect::restrict));
  EGRET_TRY(read_rate(item, rules, "", policy));
  for (Rule& rule : rules) policy.ask.add(std::move(rule));
  return {};
}

template <typename Read>
Status read_each_item(const config::Node& list, Policy& policy, Read read) {
  if (list.is_blank()) return {};
  EGRET_ASSIGN(const auto items, list.items());
  for (const config::Node& item : items) EGRET_TRY(read(item, policy));
  return {};
}

Status read_asking(const config::Node& root, Policy& policy) {
  if (!root["mode"].is_blank()) {
    EGRET_ASSIGN(const auto mode, root["mode"].one_of({"enforce", "ask"}));
    policy.asks_first = mode == "ask";
  }
  const config::Node node = root["approval"]["timeout"];
  if (node.is_blank()) return {};
  EGRET_ASSIGN(const std::string text, node.text());
  const auto timeout = parse_duration(text);
  if (!timeout) return node.error(timeout.error().message);
  if (timeout->count() == 0 || *timeout > std::chrono::hours(24))
    return node.error("the timeout must be from 1s to 24h");
  policy.approval_timeout = *timeout;
  return {};
}

// A server on a usual port is taken to be on both.
bool is_same_server(const Destination& server, const Destination& other) {
  const auto is_usual = [](std::uint16_t port) {
    return port == default_port(Scheme::https) || port == default_port(Scheme::http);
  };
  return (server.host == other.host || (server.host.is_loopback() && other.host.is_loopback())) &&
         (server.port == other.port || (is_usual(server.port) && is_usual(other.port)));
}

}  // namespace

bool Rate::applies_to(const Query& query, const Decision& decision) const {
  // A preset gains its mirrors' rules later.
  const bool by_preset =
      !preset.empty() && decision.rule != nullptr && decision.rule->preset() == preset;
  return by_preset || rules.match(query) != nullptr;
}

Result<Policy> Policy::read(const config::Node& root) {
  Policy policy;
  EGRET_TRY(read_each_item(root["allow"], policy, read_allow_item));
  EGRET_TRY(read_each_item(root["ask"], policy, read_ask_item));
  EGRET_ASSIGN(policy.deny, RuleSet::read(root["deny"], Effect::restrict));
  EGRET_ASSIGN(policy.quiet, RuleSet::read(root["quiet"], Effect::restrict));
  EGRET_TRY(read_asking(root, policy));
  EGRET_ASSIGN(policy.dlp, Dlp::read(root["dlp"]));
  EGRET_ASSIGN(policy.limits, Limits::read(root["limits"]));
  EGRET_ASSIGN(policy.upstream, Upstream::read(root["upstream"]));
  return policy;
}

Result<std::string> Policy::allow_typed(std::string_view text) {
  if (const auto name = preset_name_in(text)) {
    EGRET_ASSIGN(const Preset preset, Preset::named(*name));
    add_preset(preset);
    return "preset:" + preset.name;
  }
  EGRET_ASSIGN(const Rule rule, Rule::parse(text, Effect::grant));
  allow.add(rule);
  return rule.text();
}

void Policy::add_preset(Preset preset) {
  if (has_preset(preset.name)) return;
  for (const Rule& rule : preset.rules) allow.add(rule);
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

Decision Policy::decide(const Query& query) const {
  if (const Rule* rule = deny.match(query)) return {Verdict::deny, "deny_rule", rule};
  if (upstream.refuses_as_typed(query.destination)) return {Verdict::deny, "private_address"};
  if (approval_server && is_same_server(*approval_server, query.destination))
    return {Verdict::deny, "approval_server"};
  if (const Rule* rule = ask.match(query)) return {Verdict::ask, "ask_rule", rule};
  if (const Rule* rule = allow.match(query)) return {Verdict::allow, "", rule};
  if (asks_first && quiet.match(query) == nullptr) return {Verdict::ask};
  return {};
}

std::vector<std::uint16_t> Policy::ports_for(const Host& host) const {
  auto ports = allow.ports_for(host);
  std::ranges::copy(ask.ports_for(host), std::back_inserter(ports));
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
