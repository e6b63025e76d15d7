#include "policy/dlp.h"

#include <algorithm>

#include "base/crypto.h"
#include "base/encoding.h"
#include "base/text.h"

namespace egret::policy {
namespace {

Result<Action> read_dlp_action(const config::Node& node, Action usual) {
  if (node.is_blank()) return usual;
  if (node.one_of({"false", "no"})) return Action::off;  // As tools that rewrite YAML spell `off`.
  EGRET_ASSIGN(const std::string_view word, node.one_of({"off", "flag", "redact", "ask", "deny"}));
  return word == "off"      ? Action::off
         : word == "flag"   ? Action::flag
         : word == "redact" ? Action::redact
         : word == "ask"    ? Action::ask
                            : Action::deny;
}

// `own_key` is the one that only this kind of detector has.
Result<Detector> read_detector(const config::Node& node, Action usual, std::string_view own_key) {
  Detector detector;
  if (!node.is_map()) {
    EGRET_ASSIGN(detector.action, read_dlp_action(node, usual));
    return detector;
  }
  EGRET_TRY(node.expect_keys({"action", "except", "responses", own_key}));
  EGRET_ASSIGN(detector.action, read_dlp_action(node["action"], Action::flag));
  EGRET_ASSIGN(detector.except, RuleSet::read(node["except"], Effect::grant));
  if (!node["responses"].is_blank()) {
    EGRET_ASSIGN(detector.responses, node["responses"].boolean());
  }
  EGRET_ASSIGN(detector.kinds, node["kinds"].texts());
  detector.kinds_position = node["kinds"].position();
  if (node["kinds"].present() && detector.kinds.empty()) {
    return node["kinds"].error("this lists nothing; remove it to look for every kind");
  }
  return detector;
}

bool is_plain_name(std::string_view name) {
  return !name.empty() && name.size() <= 64 && !is_digit(name.front()) &&
         std::ranges::all_of(name, [](char c) { return is_alnum(c) || c == '_'; });
}

Result<Dlp::Pattern> read_dlp_pattern(const config::Entry& entry) {
  if (!is_plain_name(entry.name)) {
    return entry.key.error("a pattern's name has up to 64 letters, digits and underscores");
  }
  const config::Node match = entry.value.is_map() ? entry.value["match"] : entry.value;
  Dlp::Pattern pattern{
      .name = entry.name, .position = match.position(), .detector = {Action::flag}};
  if (entry.value.is_map()) {
    EGRET_ASSIGN(pattern.detector, read_detector(entry.value, Action::flag, "match"));
  }
  if (!match.is_scalar())
    return match.error("a pattern needs `match`, a regular expression in quotes");
  EGRET_ASSIGN(pattern.expression, match.text());
  return pattern;
}

Result<std::string> read_canary(const config::Node& node) {
  EGRET_ASSIGN(std::string name, node.text());
  const bool is_file = name.starts_with("~/") && printable(name) == name && !name.ends_with('/') &&
                       Path(name).lexically_normal().native() == name;
  if (is_file || is_plain_name(name)) return name;
  return node.error(
      "a canary is a variable's name, or a file in the agent's HOME such as ~/.deploy-key");
}

template <typename Test>
bool any_detector(const Dlp& dlp, Test test) {
  return test(dlp.secrets) || test(dlp.pii) || std::ranges::any_of(dlp.base_secrets, test) ||
         std::ranges::any_of(dlp.base_pii, test) ||
         std::ranges::any_of(dlp.patterns, test, &Dlp::Pattern::detector);
}

}  // namespace

Action stricter_of(Action one, Action other) {
  const auto [milder, harsher] = std::minmax(one, other);
  return milder == Action::redact && harsher == Action::ask ? Action::deny : harsher;
}

Action Detector::action_for(const Query& query, bool in_response) const {
  if (action == Action::off || (in_response && !responses)) return Action::off;
  return !except.rules().empty() && except.match(query) != nullptr ? Action::off : action;
}

bool Detector::wants(std::string_view kind) const { return kinds.empty() || has_word(kinds, kind); }

bool Dlp::may_ask() const {
  return any_detector(*this, [](const Detector& one) { return one.action == Action::ask; });
}

bool Dlp::looks_at_responses() const {
  return any_detector(*this, [](const Detector& one) { return one.responses; });
}

void Dlp::narrow_to(const Dlp& base) {
  if (base.secrets.action != Action::off) base_secrets.push_back(base.secrets);
  if (base.pii.action != Action::off) base_pii.push_back(base.pii);
  patterns.insert(patterns.end(), base.patterns.begin(), base.patterns.end());
  for (const std::string& canary : base.canaries) {
    if (std::ranges::count(canaries, canary) == 0) canaries.push_back(canary);
  }
}

std::string Dlp::canary_value(std::string_view name) const {
  constexpr std::size_t size = 32;
  std::string value = to_base64(hmac_sha256(*key, fmt::format("canary,{}", name)).view());
  std::ranges::replace_if(value, std::not_fn(is_alnum), 'k');
  return value.substr(0, size);
}

Result<Dlp> Dlp::read(const config::Node& node) {
  Dlp dlp;
  if (node.is_blank()) return dlp;
  EGRET_TRY(node.expect_keys({"secrets", "pii", "patterns", "canaries"}));
  EGRET_ASSIGN(dlp.secrets, read_detector(node["secrets"], Action::flag, "kinds"));
  EGRET_ASSIGN(dlp.pii, read_detector(node["pii"], Action::off, "kinds"));
  EGRET_ASSIGN(const auto entries, node["patterns"].entries());
  if (entries.size() > max_patterns) {
    return node["patterns"].error(fmt::format("there may be up to {} patterns", max_patterns));
  }
  for (const config::Entry& entry : entries) {
    EGRET_ASSIGN(dlp.patterns.emplace_back(), read_dlp_pattern(entry));
  }
  EGRET_ASSIGN(const auto canaries, node["canaries"].items());
  for (const config::Node& canary : canaries) {
    EGRET_ASSIGN(dlp.canaries.emplace_back(), read_canary(canary));
  }
  return dlp;
}

}  // namespace egret::policy
