#include "policy/deep/deep_rule_set.h"

#include <algorithm>

#include "policy/deep/deep_rule.h"

namespace egret::policy {

void DeepRuleSet::add(std::shared_ptr<const DeepRule> rule) {
  if (!rule->local_server) {
    for (const Rule& place : rule->places) places_.add(place);
    for (const Rule& place : rule->surroundings) surroundings_.add(place);
    place_owners_.resize(places_.rules().size(), rule.get());
    surrounding_owners_.resize(surroundings_.rules().size(), rule.get());
  }
  rules_.push_back(std::move(rule));
}

std::vector<Bearing> DeepRuleSet::about(const Query& query) const {
  std::vector<Bearing> found;
  for (const std::size_t index : places_.match_all(query)) {
    if (found.empty() || found.back().rule != place_owners_[index])
      found.push_back({place_owners_[index], &places_.rules()[index]});
  }
  return found;
}

std::vector<Bearing> DeepRuleSet::about_local(std::string_view server) const {
  std::vector<Bearing> found;
  for (const auto& rule : rules_) {
    if (rule->local_server && pattern_matches(*rule->local_server, server, rule->effect))
      found.push_back({rule.get(), &rule->label()});
  }
  return found;
}

std::vector<const DeepRule*> DeepRuleSet::governing(const Query& query) const {
  std::vector<const DeepRule*> found;
  for (const std::size_t index : surroundings_.match_all(query))
    found.push_back(surrounding_owners_[index]);
  return found;
}

}  // namespace egret::policy
