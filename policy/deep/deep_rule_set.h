#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "policy/rule_set.h"

namespace egret::policy {

struct DeepRule;

// A deep rule that is about a request, and the one of its places that says so.
struct Bearing {
  const DeepRule* rule;
  const Rule* place;
};

// The deep rules of one of `allow`, `ask` and `deny`, indexed as plain ones are. Safe to share
// between threads once built.
class DeepRuleSet {
 public:
  explicit DeepRuleSet(Effect effect) : places_(effect) {}

  void add(std::shared_ptr<const DeepRule> rule);
  const std::vector<std::shared_ptr<const DeepRule>>& rules() const { return rules_; }
  bool empty() const { return rules_.empty(); }

  // All their places on the network.
  const RuleSet& places() const { return places_; }

  // Those that are about the request, or about the local server of this name.
  std::vector<Bearing> about(const Query& query) const;
  std::vector<Bearing> about_local(std::string_view server) const;

  // Those whose surroundings hold the request.
  std::vector<const DeepRule*> governing(const Query& query) const;

 private:
  std::vector<std::shared_ptr<const DeepRule>> rules_;
  RuleSet places_;
  RuleSet surroundings_{Effect::restrict};
  std::vector<const DeepRule*> place_owners_;  // In step with each set's rules.
  std::vector<const DeepRule*> surrounding_owners_;
};

}  // namespace egret::policy
