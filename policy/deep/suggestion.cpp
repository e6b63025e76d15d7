// The deep rule that would allow what a ruling refused.
#include <algorithm>
#include <map>

#include "base/text.h"
#include "policy/deep/deep_rule.h"
#include "policy/deep/judge.h"
#include "policy/deep/places.h"

namespace egret::policy {
namespace {

// The agent chose the name, so nothing in it may act as a wildcard or divide the rule.
bool fits_short_form(std::string_view name) {
  const auto is_plain = [](char c) { return c > ' ' && c <= '~' && c != '*' && c != ','; };
  return !name.empty() && std::ranges::all_of(name, is_plain) && !may_climb(name);
}

// `place`, and the terms that name the acts. Empty unless that is a rule which allows them all.
std::string rule_naming(std::string place, const std::vector<Act>& acts) {
  std::map<Act::Kind, std::vector<std::string_view>> names;
  for (const Act& act : acts) {
    if (act.comes_with_endpoint()) continue;
    if (!fits_short_form(act.name)) return "";
    names[act.kind == Act::Kind::lfs_upload ? Act::Kind::push : act.kind].push_back(act.name);
  }
  for (const auto& [kind, some] : names)
    place += fmt::format(" {}={}", key_of(kind), fmt::join(some, ","));
  const auto rule = DeepRule::parse(place, Effect::grant);
  if (!rule || *rule == nullptr) return "";
  const auto is_allowed = [&rule](const Act& act) { return (*rule)->covers_by_name(act) == true; };
  return std::ranges::all_of(acts, is_allowed) ? (*rule)->label().text() : "";
}

bool is_for_want_of_a_rule(const Ruling& ruling) {
  return ruling.decision.reason == "no_rule" && !ruling.decision.is_by_base &&
         !ruling.fails_condition;
}

}  // namespace

std::string suggest_rule(const Query& query, const Ruling& ruling) {
  if (!is_for_want_of_a_rule(ruling)) return "";
  if (ruling.refused.empty()) {
    const bool is_governed = ruling.read_as.has(Subject::git) || ruling.read_as.has(Subject::mcp) ||
                             ruling.read_as.has(Subject::graphql);
    return is_governed ? "" : suggest_rule(query);
  }
  const Subject subject = ruling.refused.front().subject();
  if (key_of(subject).empty()) {
    const std::string plain = suggest_rule(query);
    return plain.empty() ? "" : rule_naming(plain, ruling.refused);
  }
  const auto path = subject == Subject::git ? repository_in(query.path) : query.path;
  const std::string plain = path ? suggest_rule({"POST", query.destination, *path}) : "";
  if (plain.empty()) return "";
  return rule_naming(fmt::format("{}:{}", key_of(subject), plain.substr(plain.find(' ') + 1)),
                     ruling.refused);
}

std::string suggest_local_rule(std::string_view server, const Ruling& ruling) {
  if (!is_for_want_of_a_rule(ruling) || !fits_short_form(server)) return "";
  return rule_naming(fmt::format("mcp:stdio/{}", server), ruling.refused);
}

}  // namespace egret::policy
