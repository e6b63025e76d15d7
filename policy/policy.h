#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/address.h"
#include "policy/deep/deep_rule_set.h"
#include "policy/dlp.h"
#include "policy/limits.h"
#include "policy/preset.h"
#include "policy/rule_set.h"
#include "policy/upstream.h"

namespace egret::policy {

enum class Verdict { deny, ask, allow };

constexpr std::string_view name_of(Verdict verdict) {
  return verdict == Verdict::allow ? "allow" : verdict == Verdict::ask ? "ask" : "deny";
}

// What happens where no rule matches.
enum class Mode {
  enforce,
  ask,
  observe,
  defer,  // For a base policy that leaves it to the project's.
};

// Denies unless it says otherwise.
struct Decision {
  Verdict verdict = Verdict::deny;
  // Or deny_rule, ask_rule, private_address or approval_server. Empty when a rule allows.
  std::string_view reason = "no_rule";
  const Rule* rule = nullptr;  // The rule behind it, owned by the policy.
  bool is_observed = false;    // Only `mode: observe` allows it.
  bool is_by_base = false;     // It is the base policy's word.
  // All that covered it or one of its acts: once, or once for each call of a tool or a mutation.
  std::vector<const DeepRule*> deep_rules;

  bool allowed() const { return verdict == Verdict::allow; }
  bool asks() const { return verdict == Verdict::ask; }
  bool denied() const { return verdict == Verdict::deny; }

  bool is_stricter_than(const Decision& other) const;

  // Whether this, a base policy's decision, takes the place of the project's.
  bool beats_as_base(const Decision& project) const;
  Decision under_base(Decision base) const;
};

// The `rate` of one item of `allow` or `ask`. Like a `deny` rule, it applies to whatever it matches
// in any reading, whichever rule lets that through.
struct Rate {
  Cap cap;
  std::string subject;  // The item's rules, or its preset, as text.
  RuleSet rules{Effect::restrict};
  std::string preset;
  std::shared_ptr<const DeepRule> deep_rule;  // If set, it applies to what that rule covers.

  // How many times the request counts against it.
  std::size_t uses(const Query& query, const Decision& decision) const;
  bool applies_to(const Query& query, const Decision& decision) const {
    return uses(query, decision) > 0;
  }
};

// An immutable snapshot of what an agent may reach. Pure: deciding does no I/O.
struct Policy {
  RuleSet allow{Effect::grant};
  RuleSet ask{Effect::restrict};
  RuleSet deny{Effect::restrict};
  DeepRuleSet deep_allow{Effect::grant};
  DeepRuleSet deep_ask{Effect::restrict};
  DeepRuleSet deep_deny{Effect::restrict};
  RuleSet quiet{Effect::restrict};  // Denials that are expected, and not worth asking about.
  RuleSet hashed{Effect::grant};    // The allow rules that have bodies' hashes recorded,
  RuleSet kept{Effect::grant};      // and those of them that have the bodies kept too.
  Dlp dlp;
  Upstream upstream;
  std::vector<Preset> presets;  // Those in `allow`, each once.

  std::vector<Rate> rates;
  Limits limits;
  Mode mode = Mode::enforce;
  std::chrono::seconds approval_timeout{120};

  // Where the operator's answers come from. An agent that reached it could give its own.
  std::optional<Destination> approval_server;

  // The administrator's policy, if there is one. A request gets the stricter of the two decisions.
  std::shared_ptr<const Policy> base;
  bool is_base = false;
  std::optional<Error> seal;  // Why allow_typed() must fail, where the rules must be signed.

  // Reads its sections from a policy file's top-level map.
  static Result<Policy> read(const config::Node& root);

  // Adds the rules that such a map has under `allow`, `ask`, `deny` and `quiet`.
  Status add_rules(const config::Node& root);

  // Adds a rule, or `preset:NAME`, as it is typed on a command line. Returns its canonical text.
  Result<std::string> allow_typed(std::string_view text);

  // A package preset's registries are not reachable until add_mirrors() has been called for it.
  void add_preset(Preset preset);
  bool has_preset(std::string_view name) const;

  // Allows a tunnel to this port of the host's 127.0.0.1.
  void allow_host_port(std::uint16_t port);

  // The most that a request with this host, method and path can get: judge() in policy/deep/ has
  // the last word. A special address that is typed as the host is refused here; one that a name
  // resolves to is refused by Upstream::permits.
  Decision decide(const Query& query) const;

  // Its parts, which know nothing of the base. `quiet` applies only if there is a query.
  Decision decide_by_plain_rules(const Query& query) const;
  Decision decide_by_mode(std::optional<Query> query = std::nullopt) const;

  bool may_ask() const;

  // The rules under `allow`, `ask` or `deny`, with one entry for each text of a deep rule.
  std::vector<const Rule*> listed(Verdict verdict) const;

  // Whether an `allow` or `ask` rule is about this destination.
  bool expects(const Destination& destination) const;

  // The ports that `allow` and `ask` rules name for `host`.
  std::vector<std::uint16_t> ports_for(const Host& host) const;

  // How a connection to this host and port is to be carried. It must still be decided.
  Carriage carriage_to(const Destination& destination) const;
};

// The narrowest rule that would allow `query`, as text that Rule::parse takes. Empty if no rule
// can say it.
std::string suggest_rule(const Query& query);

}  // namespace egret::policy
