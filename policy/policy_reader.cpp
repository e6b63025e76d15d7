// A policy's own sections, from its file.
#include <algorithm>

#include "base/duration.h"
#include "policy/deep/deep_rule.h"
#include "policy/policy.h"

namespace egret::policy {
namespace {

// One item of a list of rules.
struct Item {
  std::vector<Rule> rules;  // A deep rule's places.
  DeepRule::Shared deep;
  std::string preset;

  static Result<Item> read(const config::Node& node, Effect effect) {
    Item item;
    EGRET_ASSIGN(item.deep, DeepRule::read(node, effect));
    EGRET_ASSIGN(item.rules, item.deep ? item.deep->places : Rule::read(node, effect));
    return item;
  }

  void add_to(RuleSet& plain, DeepRuleSet& others) const {
    if (deep) return others.add(deep);
    for (const Rule& rule : rules) plain.add(rule);
  }
};

Status read_rate(const config::Node& node, const Item& item, Policy& policy) {
  if (node.is_blank()) return {};
  Rate rate{.preset = item.preset, .deep_rule = item.deep};
  EGRET_ASSIGN(rate.cap, Cap::read(node, Measure::requests));
  if (rate.cap.period.count() == 0) return node.error("a rate needs a period, like 10/min");
  std::vector<std::string_view> texts;
  for (const Rule& rule : item.rules) {
    rate.rules.add(rule);
    if (!item.deep || texts.empty() || texts.back() != rule.text()) texts.push_back(rule.text());
  }
  rate.subject =
      item.preset.empty() ? fmt::to_string(fmt::join(texts, ", ")) : "preset:" + item.preset;
  policy.rates.push_back(std::move(rate));
  return {};
}

Status read_preset_item(const config::Node& node, Preset preset, Policy& policy) {
  EGRET_TRY(read_rate(node["rate"], {.rules = preset.rules, .preset = preset.name}, policy));
  EGRET_ASSIGN(auto terms, DeepRule::read_for_preset(node, preset.rules));
  if (terms) policy.deep_allow.add(std::move(terms));
  policy.add_preset(std::move(preset));
  return {};
}

Status read_allow_item(const config::Node& node, Policy& policy) {
  EGRET_ASSIGN(auto preset, Preset::read(node));
  if (preset) return read_preset_item(node, std::move(*preset), policy);
  EGRET_ASSIGN(const Item item, Item::read(node, Effect::grant));
  EGRET_TRY(read_rate(node["rate"], item, policy));
  item.add_to(policy.allow, policy.deep_allow);
  if (!node["record"].present()) return {};
  if (item.deep && item.deep->local_server)
    return node["record"].error("`egret mcp` keeps no bodies; remove `record`");
  EGRET_ASSIGN(const std::string_view record, node["record"].one_of({"hash", "body"}));
  for (const Rule& rule : item.rules) {
    policy.hashed.add(rule);
    if (record == "body") policy.kept.add(rule);
  }
  return {};
}

Status read_ask_item(const config::Node& node, Policy& policy) {
  if (node["record"].present()) return node["record"].error("`record` is for a rule under `allow`");
  EGRET_ASSIGN(const Item item, Item::read(node, Effect::restrict));
  item.add_to(policy.ask, policy.deep_ask);
  return read_rate(node["rate"], item, policy);
}

Status read_deny_item(const config::Node& node, Policy& policy) {
  EGRET_TRY(RuleSet::refuse_rate_and_record(node));
  EGRET_ASSIGN(const Item item, Item::read(node, Effect::restrict));
  item.add_to(policy.deny, policy.deep_deny);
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
    EGRET_ASSIGN(const auto mode, root["mode"].one_of({"enforce", "ask", "observe"}));
    policy.mode = mode == "ask" ? Mode::ask : mode == "observe" ? Mode::observe : Mode::enforce;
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

}  // namespace

Status Policy::add_rules(const config::Node& root) {
  EGRET_TRY(read_each_item(root["allow"], *this, read_allow_item));
  EGRET_TRY(read_each_item(root["ask"], *this, read_ask_item));
  EGRET_TRY(read_each_item(root["deny"], *this, read_deny_item));
  EGRET_ASSIGN(const RuleSet expected, RuleSet::read(root["quiet"], Effect::restrict));
  for (const Rule& rule : expected.rules()) quiet.add(rule);
  return {};
}

Result<Policy> Policy::read(const config::Node& root) {
  Policy policy;
  EGRET_TRY(policy.add_rules(root));
  EGRET_TRY(read_asking(root, policy));
  EGRET_ASSIGN(policy.dlp, Dlp::read(root["dlp"]));
  EGRET_ASSIGN(policy.limits, Limits::read(root["limits"]));
  EGRET_ASSIGN(policy.upstream, Upstream::read(root["upstream"]));
  return policy;
}

}  // namespace egret::policy
