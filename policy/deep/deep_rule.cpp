#include "policy/deep/deep_rule.h"

#include <algorithm>

#include "base/encoding.h"
#include "base/text.h"
#include "policy/wildcard.h"

namespace egret::policy {
namespace {

bool ref_matches(std::string_view pattern, std::string_view ref, Effect effect) {
  const auto same = [effect](std::string_view wanted, std::string_view part) {
    return pattern_matches(wanted, part, effect);
  };
  return wildcard_matches(Pieces(pattern, '/'), Pieces(ref, '/'), std::string_view("**"), same);
}

// As a lenient server finds it: `file://localhost/./%65tc//a` is `file:/etc/a`.
std::string plain_uri(std::string_view uri) {
  const std::string decoded = percent_decode(uri);
  std::vector<std::string_view> parts;
  for (const std::string_view part : split(decoded, '/')) {
    const bool is_own_host = parts.size() == 1 && iequals(part, "localhost");
    if (!part.empty() && part != "." && !is_own_host) parts.push_back(part);
  }
  return fmt::to_string(fmt::join(parts, "/"));
}

bool uri_matches(std::string_view pattern, std::string_view uri, Effect effect) {
  if (may_climb(uri)) return effect == Effect::restrict;
  if (pattern_matches(pattern, uri, effect)) return true;
  if (effect == Effect::grant) return false;
  const std::string wanted = plain_uri(pattern);
  return pattern_matches(wanted, plain_uri(uri), effect) ||
         pattern_matches(wanted, plain_uri(uri.substr(0, uri.find_first_of("?#"))), effect);
}

bool act_name_matches(std::string_view pattern, const Act& act, Effect effect) {
  // An upload's ref is only its client's word, and the push that follows is judged too.
  if (act.kind == Act::Kind::lfs_upload && act.name.empty())
    return effect == Effect::grant || pattern == "refs/**";
  if (act.subject() == Subject::git) return ref_matches(pattern, act.name, effect);
  if (pattern == "*") return true;
  if (act.kind == Act::Kind::resource) return uri_matches(pattern, act.name, effect);
  return act.name.empty() ? effect == Effect::restrict : pattern_matches(pattern, act.name, effect);
}

// The items that name the act. Who may not push to a ref may not delete it either.
std::vector<const ActPattern*> patterns_naming(const DeepRule& rule, const Act& act) {
  std::vector<const ActPattern*> naming;
  for (const auto& [kind, patterns] : rule.names) {
    const bool as_push = act.kind == Act::Kind::lfs_upload ||
                         (act.kind == Act::Kind::delete_ref && rule.effect == Effect::restrict);
    if (kind != act.kind && (kind != Act::Kind::push || !as_push)) continue;
    for (const ActPattern& pattern : patterns) {
      if (act_name_matches(pattern.name, act, rule.effect)) naming.push_back(&pattern);
    }
  }
  return naming;
}

bool covers_unnamed(const DeepRule& rule, const Act& act) {
  return rule.effect == Effect::grant && rule.endpoint == act.subject() &&
         act.comes_with_endpoint();
}

}  // namespace

DeepRule::Shared DeepRule::from_preset(std::string_view name, std::string_view position) const {
  DeepRule rule = *this;
  for (Rule& place : rule.places) place = place.from_preset(name, position);
  rule.surroundings.clear();
  return std::make_shared<const DeepRule>(std::move(rule));
}

Subjects DeepRule::subjects() const {
  Subjects all;
  if (endpoint) all.add(*endpoint);
  for (const auto& named : names) all.add(Act{named.first}.subject());
  return all;
}

Result<bool> DeepRule::covers(const Act& act) const {
  for (const ActPattern* pattern : patterns_naming(*this, act)) {
    EGRET_ASSIGN(const bool holds, pattern->arguments.hold_for_json(act.arguments));
    if (holds) return true;
  }
  return covers_unnamed(*this, act);
}

std::optional<bool> DeepRule::covers_by_name(const Act& act) const {
  const auto naming = patterns_naming(*this, act);
  if (naming.empty()) return covers_unnamed(*this, act);
  const auto takes_any = [](const ActPattern* pattern) { return pattern->arguments.empty(); };
  return std::ranges::any_of(naming, takes_any) ? std::optional(true) : std::nullopt;
}

}  // namespace egret::policy
