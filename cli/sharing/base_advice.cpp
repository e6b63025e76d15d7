// Whether one set of patterns holds another is hard to say, so this tries requests that a rule
// allows. What it reports is really refused, but it can miss something.
#include "cli/sharing/base_advice.h"

#include <algorithm>

#include "base/text.h"
#include "cli/console.h"
#include "cli/drafting/rulings.h"
#include "cli/preset_mirrors.h"
#include "cli/sharing/base_policy.h"
#include "policy/deep/deep_rule.h"
#include "policy/deep/judge.h"

namespace egret::cli {
namespace {

// Requests that one item of `allow` would let through, and the first that the base refuses.
struct RuleTrial {
  std::string subject;
  std::string position;
  bool has_allowed = false;
  std::string refused;

  void note(const policy::Decision& decision, std::string_view request) {
    has_allowed = has_allowed || !decision.denied();
    if (!decision.denied() || !refused.empty()) return;
    refused = safe_to_show(request);
    if (decision.rule != nullptr) refused += fmt::format(" ({})", decision.rule->position());
  }
};

std::string instance_of(std::string_view pattern) {
  std::string text;
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    if (!pattern.substr(i).starts_with("**")) text += pattern[i] == '*' ? 'x' : pattern[i];
  }
  return text;
}

std::optional<Destination> destination_in(const policy::Rule& rule) {
  const auto host =
      rule.host().exact() ? *rule.host().exact() : Host::parse(instance_of(rule.host().text()));
  if (!host) return std::nullopt;
  const Scheme scheme = rule.scheme().value_or(Scheme::https);
  return Destination{scheme, *host, rule.port().value_or(default_port(scheme))};
}

std::string path_in_rule(const policy::Rule& rule) {
  return rule.path().any() ? "/" : instance_of(rule.path().text());
}

void try_plain_rule(const policy::Policy& base, const policy::Rule& rule, RuleTrial& trial) {
  const auto destination = destination_in(rule);
  if (!destination) return;
  if (rule.carriage() != policy::Carriage::http) {
    return trial.note(base.decide({"", *destination, "", rule.carriage()}),
                      "a tunnel to " + destination->authority());
  }
  const std::string path = path_in_rule(rule);
  const std::string methods =
      rule.methods().any() ? "GET,POST,PUT,PATCH,DELETE" : rule.methods().text();
  for (const std::string_view method : split(methods, ','))
    trial.note(base.decide({method, *destination, path}),
               fmt::format("{} {}{}", method, destination->url(), path));
}

std::optional<policy::Ruling> judge_one_act(const policy::Policy& base,
                                            const policy::DeepRule& rule, const policy::Act& act) {
  if (rule.local_server)
    return policy::judge_local_again(base, instance_of(*rule.local_server), {&act, 1});
  const std::string_view ending = rule.endpoint != policy::Subject::git  ? ""
                                  : act.kind == policy::Act::Kind::fetch ? "git-upload-pack"
                                                                         : "git-receive-pack";
  const auto place = std::ranges::find_if(rule.places, [ending](const policy::Rule& one) {
    return one.covers_method("POST") && one.path().text().ends_with(ending);
  });
  const auto destination = place != rule.places.end() ? destination_in(*place) : std::nullopt;
  if (!destination) return std::nullopt;
  const std::string path = path_in_rule(*place);
  const http::Headers unknown;
  return policy::judge(
      base,
      {{"POST", *destination, path}, "", unknown, "", policy::Message::Body::logged, {&act, 1}});
}

void try_deep_rule(const policy::Policy& base, const policy::DeepRule& rule, RuleTrial& trial) {
  std::vector<policy::Act> acts;
  if (rule.endpoint == policy::Subject::git) acts.push_back({policy::Act::Kind::fetch});
  for (const auto& [kind, patterns] : rule.names) {
    for (const policy::ActPattern& pattern : patterns)
      acts.push_back({kind, instance_of(pattern.name)});
  }
  if (acts.empty() && !rule.local_server) try_plain_rule(base, rule.label(), trial);
  for (const policy::Act& act : acts) {
    const auto ruling = judge_one_act(base, rule, act);
    if (ruling && ruling->is_certain) trial.note(ruling->decision, act.phrase());
  }
}

// One for each item, so a preset's rules share one.
std::vector<RuleTrial> try_allow_rules(const policy::Policy& base, const policy::Policy& project) {
  std::vector<RuleTrial> trials;
  const auto trial_of = [&trials](const policy::Rule& rule) -> RuleTrial& {
    const std::string subject = rule.preset().empty() ? rule.text() : "preset:" + rule.preset();
    const auto known = rule.preset().empty()
                           ? trials.end()
                           : std::ranges::find(trials, subject, &RuleTrial::subject);
    return known != trials.end() ? *known
                                 : trials.emplace_back(RuleTrial{subject, rule.position()});
  };
  for (const policy::Rule& rule : project.allow.rules()) try_plain_rule(base, rule, trial_of(rule));
  for (const auto& rule : project.deep_allow.rules())
    try_deep_rule(base, *rule, trial_of(rule->label()));
  std::erase_if(trials, [](const RuleTrial& trial) { return trial.refused.empty(); });
  return trials;
}

}  // namespace

void say_what_bases_do(const PolicyFile& file) {
  constexpr std::size_t most_warnings = 20;
  if (file.bases.empty()) return;
  for (const auto& base : file.bases) say("note: a base policy applies: {}", base->summary());
  std::size_t warnings = 0;
  for (const RuleTrial& trial : try_allow_rules(*file.policy.base, file.policy)) {
    if (trial.has_allowed || ++warnings > most_warnings) continue;
    say("warning: {}: in spite of `{}`, the base policy refuses {}", trial.position,
        safe_to_show(trial.subject), trial.refused);
  }
}

void say_if_bases_refuse(const PolicyFile& file, const std::string& rule) {
  PolicyFile alone{.path = file.path, .discovered = file.discovered, .sandbox = file.sandbox};
  alone.policy.base = file.policy.base;
  if (file.bases.empty() || !alone.policy.allow_typed(rule) || !add_preset_mirrors(alone)) return;
  for (const RuleTrial& trial : try_allow_rules(*alone.policy.base, alone.policy))
    say("warning: the base policy still refuses {}", trial.refused);
}

}  // namespace egret::cli
