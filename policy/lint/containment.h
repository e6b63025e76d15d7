// How the requests that two rules match relate. A "yes" to includes() is sure, and so is a "no" to
// may_overlap().
#pragma once

#include <string>
#include <vector>

#include "policy/rule_set.h"

namespace egret::policy {

// The methods that a rule names, or one empty name for any.
std::vector<std::string> methods_named_by(const Rule& rule);

// Whether `outer` matches every request with this method that `inner` does.
bool includes(const Rule& outer, Effect effect, const Rule& inner, std::string_view method);

bool may_overlap(const Rule& one, const Rule& other);

// One request that a rule matches. Whatever includes the rule matches it too, so an index finds the
// few rules that are worth comparing.
class Witness {
 public:
  Witness(const Rule& rule, std::string_view method);
  Query query() const { return {method_, destination_, path_, carriage_}; }

 private:
  std::string method_;
  Destination destination_;
  std::string path_;
  Carriage carriage_;
};

// The first of `rules`, other than `inner` itself, that includes `inner` for this method.
const Rule* first_including(const RuleSet& rules, Effect effect, const Rule& inner,
                            std::string_view method);

}  // namespace egret::policy
