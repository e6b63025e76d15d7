#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "policy/deep/act.h"
#include "policy/deep/conditions.h"
#include "policy/rule.h"

namespace egret::policy {

// One item of a list such as `tools`.
struct ActPattern {
  std::string name;
  Conditions arguments;
};

// A rule that looks at more than the host, method and path: `git`, `mcp` or `graphql`, or a plain
// rule with conditions, `models` or `provider_tools`.
struct DeepRule {
  using Shared = std::shared_ptr<const DeepRule>;

  Effect effect = Effect::grant;
  std::optional<Subject> endpoint;          // git, mcp or graphql.
  std::optional<std::string> local_server;  // For `mcp: stdio/NAME`, a pattern of names.
  std::map<Act::Kind, std::vector<ActPattern>> names;
  Conditions query;
  Conditions headers;
  Conditions body;
  bool pins = false;

  // The requests that it is about, as plain rules that bear its text and position. Never empty.
  std::vector<Rule> places;

  // Where a plain `allow` does not widen it, read as `deny` rules are.
  std::vector<Rule> surroundings;

  // Null if `node`, an item of a list of rules, is a plain rule.
  static Result<Shared> read(const config::Node& node, Effect effect);

  // The short form, `git:HOST/REPO push=REF,REF` or `RULE models=NAME`. Null for a plain rule.
  static Result<Shared> parse(std::string_view text, Effect effect);

  // For the `models` and `provider_tools` that `node` sets beside a preset. Null if it sets none.
  static Result<Shared> read_for_preset(const config::Node& node, const std::vector<Rule>& rules);

  // The same rule as part of a preset, where it governs nothing.
  Shared from_preset(std::string_view name, std::string_view position) const;

  const Rule& label() const { return places.front(); }
  bool has_conditions() const { return !query.empty() || !headers.empty() || !body.empty(); }

  // What a request must be read as, for this rule to be applied to it.
  Subjects subjects() const;

  // Whether it allows, or else restricts, the act, given that its own conditions hold.
  Result<bool> covers(const Act& act) const;

  // The same for an act whose arguments are not known: nothing if it depends on them.
  std::optional<bool> covers_by_name(const Act& act) const;
};

// Whether an item of a list of rules, or a typed rule, is a deep one.
bool is_deep_rule(const config::Node& node);
bool is_deep_rule(std::string_view text);

}  // namespace egret::policy
