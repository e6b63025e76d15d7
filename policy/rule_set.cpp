#include "policy/rule_set.h"

#include <algorithm>

#include "policy/path_readings.h"

namespace egret::policy {

Result<RuleSet> RuleSet::read(const config::Node& node, Effect effect) {
  RuleSet set(effect);
  if (node.is_blank()) return set;
  EGRET_ASSIGN(const auto items, node.items());
  for (const auto& item : items) {
    EGRET_TRY(refuse_rate_and_record(item));
    EGRET_ASSIGN(auto rules, Rule::read(item, effect));
    for (Rule& rule : rules) set.add(std::move(rule));
  }
  return set;
}

Status RuleSet::refuse_rate_and_record(const config::Node& item) {
  if (item["record"].present()) return item["record"].error("`record` is for a rule under `allow`");
  if (item["rate"].present())
    return item["rate"].error("`rate` is for a rule under `allow` or `ask`");
  return {};
}

void RuleSet::add(Rule rule) {
  Group& group = by_suffix_[std::string(rule.host().fixed_suffix())];
  group.all.push_back(rules_.size());
  group.by_path.add(rule.path(), rules_.size());
  rules_.push_back(std::move(rule));
}

template <typename Search>
const Rule* RuleSet::find_in_groups(const Host& host, Search search) const {
  for (std::string_view suffix = host.text(); !rules_.empty();) {
    if (const auto found = by_suffix_.find(suffix); found != by_suffix_.end()) {
      if (const Rule* rule = search(found->second)) return rule;
    }
    if (suffix.empty()) break;
    suffix = without_first_label(suffix);
  }
  return nullptr;
}

template <typename Test>
const Rule* RuleSet::find(const Host& host, Test test) const {
  return find_in_groups(host, [&](const Group& group) -> const Rule* {
    for (const std::size_t index : group.all) {
      if (test(rules_[index])) return &rules_[index];
    }
    return nullptr;
  });
}

template <typename Test>
const Rule* RuleSet::find(const Host& host, std::string_view reading, Test test) const {
  return find_in_groups(host, [&](const Group& group) {
    std::size_t first = rules_.size();
    group.by_path.candidates(reading, [&](const std::vector<std::size_t>& indexes) {
      for (const std::size_t index : indexes) {
        if (index >= first) break;
        if (test(rules_[index])) first = index;
      }
    });
    return first < rules_.size() ? &rules_[first] : nullptr;
  });
}

const Rule* RuleSet::match_reading(const Query& query, std::string_view reading) const {
  return find(query.destination.host, reading, [&](const Rule& rule) {
    return rule.covers(query.destination) && rule.covers_method(query.method) &&
           rule.path().matches(reading, effect_);
  });
}

const Rule* RuleSet::match_tunnel(const Query& query) const {
  // Nothing inside a tunnel can be seen, so any restriction on its host and port is about it.
  return find(query.destination.host, [&](const Rule& rule) {
    return (effect_ == Effect::restrict || rule.carriage() == query.carriage) &&
           rule.covers({rule.scheme().value_or(Scheme::https), query.destination.host,
                        query.destination.port}) &&
           (rule.port() || rule.scheme() != Scheme::http ||
            query.destination.port == default_port(Scheme::http));
  });
}

const Rule* RuleSet::match(const Query& query) const {
  if (query.carriage != Carriage::http) return match_tunnel(query);
  if (is_plain_path(query.path)) return match_reading(query, query.path);

  // Working out the readings can be skipped when no rule, or a rule for every path, applies.
  const Host& host = query.destination.host;
  const auto applies = [&](const Rule& rule) {
    return rule.covers(query.destination) && rule.covers_method(query.method);
  };
  const Rule* applicable = find(host, applies);
  const Rule* for_every_path =
      find(host, "", [&](const Rule& rule) { return rule.path().any() && applies(rule); });
  if (for_every_path != nullptr || applicable == nullptr) return for_every_path;

  const auto readings = readings_of(query.path, effect_);
  if (!readings) return effect_ == Effect::restrict ? applicable : nullptr;
  const Rule* first = nullptr;
  for (const auto& reading : *readings) {
    const Rule* rule = match_reading(query, reading);
    if (effect_ == Effect::restrict ? rule != nullptr : rule == nullptr) return rule;
    if (first == nullptr) first = rule;
  }
  return first;
}

std::vector<std::size_t> RuleSet::match_all(const Query& query) const {
  std::vector<std::size_t> found;
  const auto collect = [&](const Rule& rule, const auto& matches_path) {
    if (rule.covers(query.destination) && rule.covers_method(query.method) &&
        (rule.path().any() || matches_path(rule.path()))) {
      found.push_back(static_cast<std::size_t>(&rule - rules_.data()));
    }
    return false;
  };
  const Host& host = query.destination.host;
  if (is_plain_path(query.path)) {
    const auto matches = [&](const PathPattern& path) { return path.matches(query.path, effect_); };
    find(host, query.path, [&](const Rule& rule) { return collect(rule, matches); });
  } else if (names(host)) {
    const auto readings = readings_of(query.path, effect_);
    const auto matches = [&](const PathPattern& path) {
      const auto in = [&](const std::string& reading) { return path.matches(reading, effect_); };
      return effect_ == Effect::restrict ? !readings || std::ranges::any_of(*readings, in)
                                         : readings && std::ranges::all_of(*readings, in);
    };
    find(host, [&](const Rule& rule) { return collect(rule, matches); });
  }
  std::ranges::sort(found);
  found.erase(std::unique(found.begin(), found.end()), found.end());
  return found;
}

bool RuleSet::covers(const Destination& destination) const {
  return find(destination.host, [&](const Rule& rule) { return rule.covers(destination); }) !=
         nullptr;
}

bool RuleSet::names(const Host& host) const {
  return find(host, [&](const Rule& rule) { return rule.host().matches(host); }) != nullptr;
}

std::vector<std::uint16_t> RuleSet::ports_for(const Host& host) const {
  std::vector<std::uint16_t> ports;
  find(host, [&](const Rule& rule) {
    if (rule.port() && rule.host().matches(host)) ports.push_back(*rule.port());
    return false;
  });
  std::sort(ports.begin(), ports.end());
  ports.erase(std::unique(ports.begin(), ports.end()), ports.end());
  return ports;
}

}  // namespace egret::policy
