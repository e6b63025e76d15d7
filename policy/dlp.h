// The policy's `dlp` section: what to look for in traffic, and what to do about it.
#pragma once

#include <array>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/secret.h"
#include "config/node.h"
#include "policy/rule_set.h"

namespace egret::policy {

enum class Action { off, flag, redact, ask, deny };  // Mildest first.

constexpr std::string_view name_of(Action action) {
  constexpr std::array<std::string_view, 5> names{"off", "flag", "redact", "ask", "deny"};
  return names.at(static_cast<std::size_t>(action));
}

// What is done with a finding that two policies each have an action for. A request that is asked
// about goes as it is, so `ask` and `redact` cannot both be met, and give `deny`.
Action stricter_of(Action one, Action other);

struct Detector {
  Action action = Action::off;
  bool responses = false;
  RuleSet except{Effect::grant};
  std::vector<std::string> kinds;  // None means all.
  std::string kinds_position;

  Action action_for(const Query& query, bool in_response) const;
  bool wants(std::string_view kind) const;
};

struct Dlp {
  static constexpr std::size_t max_patterns = 100;

  struct Pattern {
    std::string name;
    std::string expression;
    std::string position;
    Detector detector;
  };

  Detector secrets{Action::flag};
  Detector pii;
  std::vector<Pattern> patterns;
  std::vector<std::string> canaries;  // Each a variable's name, or `~/` and a path.

  // Those of the base policies, each with its own kinds and exceptions.
  std::vector<Detector> base_secrets;
  std::vector<Detector> base_pii;

  // The agent's own, for canaries and fingerprints. Whoever loads a policy that needs one sets it.
  std::shared_ptr<const Secret> key;
  bool needs_key() const {
    return pii.action != Action::off || !base_pii.empty() || !patterns.empty() || !canaries.empty();
  }

  bool may_ask() const;
  bool looks_at_responses() const;

  // Looks for all that `base` looks for, too.
  void narrow_to(const Dlp& base);

  std::string canary_value(std::string_view name) const;

  static Result<Dlp> read(const config::Node& node);
};

}  // namespace egret::policy
