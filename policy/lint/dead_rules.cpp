#include <algorithm>

#include "base/text.h"
#include "policy/advice.h"
#include "policy/deep/deep_rule.h"
#include "policy/lint/containment.h"
#include "policy/lint/lint.h"

namespace egret::policy {
namespace {

const DeepRuleSet& deep_rules_under(const Policy& policy, Verdict verdict) {
  return verdict == Verdict::allow ? policy.deep_allow
         : verdict == Verdict::ask ? policy.deep_ask
                                   : policy.deep_deny;
}

bool any_includes(const std::vector<Rule>& outers, Effect effect, const Rule& inner,
                  std::string_view method) {
  return std::ranges::any_of(
      outers, [&](const Rule& outer) { return includes(outer, effect, inner, method); });
}

// What `find` gives for the last of the places' methods, unless it gives null for one of them.
template <typename Find>
const Rule* found_for_all(std::span<const Rule> places, Find find) {
  const Rule* found = nullptr;
  for (const Rule& place : places) {
    for (const std::string& method : methods_named_by(place)) {
      found = find(place, method);
      if (found == nullptr) return nullptr;
    }
  }
  return found;
}

// The other rules of a set that have no conditions, and are about every request that `rule` is.
std::vector<const DeepRule*> rules_around(const DeepRuleSet& rules, const DeepRule& rule) {
  const Witness witness(rule.label(), methods_named_by(rule.label()).front());
  std::vector<const DeepRule*> around;
  for (const Bearing& bearing :
       rule.local_server ? rules.about_local(*rule.local_server) : rules.about(witness.query())) {
    const DeepRule& outer = *bearing.rule;
    const auto within = [&outer](const Rule& place, std::string_view method) {
      return any_includes(outer.places, outer.effect, place, method) ? &place : nullptr;
    };
    if (!outer.has_conditions() && (rule.local_server || found_for_all(rule.places, within)))
      around.push_back(&outer);
  }
  return around;
}

// Whether `outer` names all that the pattern does, whatever the arguments.
bool names_all_of(const DeepRule& outer, Act::Kind kind, const std::string& pattern) {
  // No `*` of a ref's may pass for its `**`.
  std::string deeper = pattern;
  if (const auto at = deeper.find("**"); at != std::string::npos)
    deeper.replace(at, 2, "*/*/*/*/*/*/*/*");
  return outer.covers_by_name({kind, pattern}) == true &&
         outer.covers_by_name({kind, deeper}) == true;
}

std::string place_of_rule(const Rule& rule) {
  return rule.preset().empty() ? rule.position()
                               : fmt::format("{} (preset {})", rule.position(), rule.preset());
}

class DeadRuleSearch {
 public:
  explicit DeadRuleSearch(const Policy& policy) : policy_(policy) {}

  std::vector<Remark> run() {
    for (const Rule& rule : policy_.allow.rules()) {
      if (!rule.preset().empty() || why_ineffective(policy_, rule)) continue;
      if (!is_overruled({&rule, 1}, Verdict::allow)) check_governed(rule);
    }
    for (const Rule& rule : policy_.ask.rules()) is_overruled({&rule, 1}, Verdict::ask);
    for (const Verdict verdict : {Verdict::allow, Verdict::ask}) {
      for (const auto& rule : deep_rules_under(policy_, verdict).rules()) {
        if (rule->label().preset().empty()) check_deep(*rule, verdict);
      }
    }
    return std::move(remarks_);
  }

 private:
  static std::vector<Verdict> stricter_than(Verdict verdict) {
    if (verdict == Verdict::ask) return {Verdict::deny};
    return {Verdict::deny, Verdict::ask};
  }

  void note(const Rule& rule, std::string text) {
    remarks_.push_back({rule.position(), std::move(text)});
  }

  void note_overruled(const Rule& rule, std::string_view part, Verdict winner, const Rule& by) {
    note(rule, fmt::format("`{}` never applies, because the {} rule at {} wins", part,
                           name_of(winner), by.position()));
  }

  bool is_overruled(std::span<const Rule> places, Verdict verdict) {
    Verdict winner = Verdict::deny;
    const Rule* by = found_for_all(places, [&](const Rule& place, std::string_view method) {
      const Rule* found = nullptr;
      for (const Verdict stricter : stricter_than(verdict)) {
        if (found == nullptr) found = overruling(policy_, winner = stricter, place, method);
      }
      return found;
    });
    if (by != nullptr) note_overruled(places.front(), places.front().text(), winner, *by);
    return by != nullptr;
  }

  void check_governed(const Rule& rule) {
    if (rule.carriage() != Carriage::http) return;
    const Witness witness(rule, "");
    for (const DeepRule* governor : policy_.deep_allow.governing(witness.query())) {
      if (!governor->endpoint || !any_includes(governor->surroundings, Effect::restrict, rule, ""))
        continue;
      return note(rule, fmt::format("`{}` allows nothing, because the `{}` rule at {} governs that "
                                    "endpoint; name what to allow there",
                                    rule.text(), key_of(*governor->endpoint),
                                    governor->label().position()));
    }
  }

  void check_deep(const DeepRule& rule, Verdict verdict) {
    if (!rule.local_server && is_overruled(rule.places, verdict)) return;
    for (const Verdict stricter : stricter_than(verdict)) {
      for (const DeepRule* outer : rules_around(deep_rules_under(policy_, stricter), rule)) {
        if (outer->names.empty())
          return note_overruled(rule.label(), rule.label().text(), stricter, outer->label());
        check_names(rule, stricter, *outer);
      }
    }
    if (verdict != Verdict::allow) return;
    check_bare(rule);
    const auto is_its_rate = [&rule](const Rate& rate) { return rate.deep_rule.get() == &rule; };
    if (std::ranges::any_of(policy_.rates, is_its_rate)) return;
    check_conditions(rule);
    check_arguments(rule);
  }

  void check_names(const DeepRule& rule, Verdict stricter, const DeepRule& outer) {
    for (const auto& [kind, patterns] : rule.names) {
      for (const ActPattern& pattern : patterns) {
        if (!names_all_of(outer, kind, pattern.name)) continue;
        note_overruled(rule.label(), fmt::format("{}: {}", key_of(kind), pattern.name), stricter,
                       outer.label());
      }
    }
  }

  // It has a use beside a rule that names something: it keeps the rest of the endpoint shut.
  void check_bare(const DeepRule& rule) {
    if (!rule.endpoint || rule.endpoint == Subject::git || !rule.names.empty()) return;
    const Witness witness(rule.label(), "POST");
    for (const DeepRuleSet* rules : {&policy_.deep_allow, &policy_.deep_ask}) {
      const auto about = rule.local_server ? rules->about_local(*rule.local_server)
                                           : rules->about(witness.query());
      const auto opens_more = [](const Bearing& other) {
        return !other.rule->names.empty() || other.rule->effect == Effect::restrict;
      };
      if (std::ranges::any_of(about, opens_more)) return;
    }
    note(rule.label(),
         fmt::format(rule.endpoint == Subject::mcp
                         ? fmt::runtime(R"(`{}` allows no tool, resource or prompt; add `tools`)")
                         : fmt::runtime(R"(`{}` allows no operation; add `queries: ["*"]`)"),
                     rule.label().text()));
  }

  void check_conditions(const DeepRule& rule) {
    if (!rule.has_conditions()) return;
    const Rule* wider = nullptr;
    if (!rule.endpoint && rule.names.empty()) {
      wider = found_for_all(rule.places, [this](const Rule& place, std::string_view method) {
        return first_including(policy_.allow, Effect::grant, place, method);
      });
    }
    for (const DeepRule* outer : rules_around(policy_.deep_allow, rule)) {
      const auto is_named = [outer](const auto& named) {
        return std::ranges::all_of(named.second, [&](const ActPattern& pattern) {
          return names_all_of(*outer, named.first, pattern.name);
        });
      };
      if (outer->endpoint == rule.endpoint && std::ranges::all_of(rule.names, is_named))
        wider = &outer->label();
    }
    if (wider == nullptr) return;
    note(rule.label(), fmt::format("the conditions of `{}` restrict nothing, because the rule at "
                                   "{} allows the same without them",
                                   rule.label().text(), place_of_rule(*wider)));
  }

  void check_arguments(const DeepRule& rule) {
    const auto tools = rule.names.find(Act::Kind::tool);
    if (tools == rule.names.end()) return;
    std::vector<const DeepRule*> around = rules_around(policy_.deep_allow, rule);
    around.push_back(&rule);
    for (const ActPattern& tool : tools->second) {
      const auto wider = std::ranges::find_if(around, [&tool](const DeepRule* outer) {
        return names_all_of(*outer, Act::Kind::tool, tool.name);
      });
      if (tool.arguments.empty() || wider == around.end()) continue;
      note(rule.label(), fmt::format("the `arguments` of {} restrict nothing, because the rule at "
                                     "{} allows that tool with any",
                                     tool.name, place_of_rule((*wider)->label())));
    }
  }

  const Policy& policy_;
  std::vector<Remark> remarks_;
};

const Rule* overruling_within(const Policy& policy, Verdict verdict, const Rule& rule,
                              std::string_view method) {
  const RuleSet& plain = verdict == Verdict::ask ? policy.ask : policy.deny;
  const Witness witness(rule, method);
  if (rule.carriage() != Carriage::http) {
    // Any restriction on its host and port is about a tunnel.
    return rule.host().exact() ? plain.match(witness.query()) : nullptr;
  }
  if (const Rule* outer = first_including(plain, Effect::restrict, rule, method)) return outer;
  for (const Bearing& bearing : deep_rules_under(policy, verdict).about(witness.query())) {
    const DeepRule& outer = *bearing.rule;
    if (outer.names.empty() && !outer.has_conditions() &&
        any_includes(outer.places, Effect::restrict, rule, method)) {
      return bearing.place;
    }
  }
  return nullptr;
}

}  // namespace

const Rule* overruling(const Policy& policy, Verdict verdict, const Rule& rule,
                       std::string_view method) {
  for (const Policy* one = &policy; one != nullptr; one = one->base.get()) {
    const Rule* found = overruling_within(*one, verdict, rule, method);
    // A rule that a base asks about is still needed: without it the request would be denied.
    if (found != nullptr || verdict == Verdict::ask) return found;
  }
  return nullptr;
}

std::vector<Remark> find_dead_rules(const Policy& policy) { return DeadRuleSearch(policy).run(); }

}  // namespace egret::policy
