#include "policy/policy.h"

#include <algorithm>

#include "base/encoding.h"

namespace egret::policy {
namespace {

Status read_allow_list(const config::Node& list, Policy& policy) {
  if (list.is_blank()) return {};
  EGRET_ASSIGN(const auto items, list.items());
  for (const config::Node& item : items) {
    EGRET_ASSIGN(auto preset, Preset::read(item));
    if (preset) {
      policy.add_preset(std::move(*preset));
      continue;
    }
    EGRET_ASSIGN(auto rules, Rule::read(item, Effect::grant));
    std::string_view record;
    if (item["record"].present()) {
      EGRET_ASSIGN(record, item["record"].one_of({"hash", "body"}));
    }
    for (Rule& rule : rules) {
      if (!record.empty()) policy.hashed.add(rule);
      if (record == "body") policy.kept.add(rule);
      policy.allow.add(std::move(rule));
    }
  }
  return {};
}

}  // namespace

Result<Policy> Policy::read(const config::Node& root) {
  Policy policy;
  EGRET_TRY(read_allow_list(root["allow"], policy));
  EGRET_ASSIGN(policy.deny, RuleSet::read(root["deny"], Effect::restrict));
  EGRET_ASSIGN(policy.quiet, RuleSet::read(root["quiet"], Effect::restrict));
  EGRET_ASSIGN(policy.dlp, Dlp::read(root["dlp"]));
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
  if (const Rule* rule = allow.match(query)) return {Verdict::allow, "", rule};
  return {};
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
