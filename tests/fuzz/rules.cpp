// The input is `r`, a line of `METHOD URL`, and a rule on each further line. Or it is `y` and a
// policy file, or `g` and git's configuration.
#include "config/list_edit.h"
#include "policy/path_readings.h"
#include "policy/policy.h"
#include "policy/typed_request.h"
#include "sandbox-launcher/git/config.h"
#include "tests/fuzz/input.h"
#include "tests/fuzz/targets.h"

namespace egret::fuzz {
namespace {

using policy::Effect;
using policy::Rule;
using Rules = std::vector<const Rule*>;

// `**` is any number of pieces, from `least` up.
bool pieces_match(const Pieces& pattern, const Pieces& text, std::size_t least) {
  std::vector<bool> reached(text.size() + 1);
  reached[0] = true;
  for (const std::string_view wanted : pattern) {
    std::vector<bool> next(reached.size());
    bool earlier = false;
    for (std::size_t i = 0; i <= text.size(); ++i) {
      earlier = earlier || (i >= least && reached[i - least]);
      next[i] =
          wanted == "**" ? earlier : i > 0 && reached[i - 1] && glob_matches(wanted, text[i - 1]);
    }
    reached = next;
  }
  return reached.back();
}

void check_patterns(const Rule& rule, const policy::Query& query) {
  const Host& host = query.destination.host;
  require(host.address() ||
              rule.host().matches(host) ==
                  pieces_match(split(rule.host().text(), '.'), split(host.text(), '.'), 1),
          "the model matches the same hosts", rule.text());
  const std::string& path = rule.path().text();
  require(rule.path().any() || !policy::is_plain_path(path) ||
              rule.path().matches(query.path, Effect::grant) ==
                  pieces_match(split(path, '/'), split(query.path, '/'), 0),
          "the model matches the same paths", rule.text());
}

// The rules that could be behind a match, found by asking each in turn. None if there is no match.
Rules modelled_match(const policy::RuleSet& set, Effect effect, const policy::Query& query) {
  Rules applicable;
  for (const Rule& rule : set.rules()) {
    if (rule.covers(query.destination) && rule.covers_method(query.method)) {
      applicable.push_back(&rule);
    }
  }
  const auto readings = policy::readings_of(query.path, effect);
  if (!readings) {
    std::erase_if(applicable,
                  [&](const Rule* rule) { return effect == Effect::grant && !rule->path().any(); });
    return applicable;
  }
  Rules matching;
  for (const std::string& reading : *readings) {
    const std::size_t before = matching.size();
    for (const Rule* rule : applicable) {
      if (rule->path().matches(reading, effect)) matching.push_back(rule);
    }
    if (effect == Effect::grant && matching.size() == before) return {};
  }
  return matching;
}

void check_tunnel(const policy::RuleSet& set, Effect effect, const Destination& place) {
  const auto is_about_it = [&](const Rule& rule) {
    const bool any_port = !rule.port() && (rule.scheme() != Scheme::http || place.port == 80);
    return (effect == Effect::restrict || rule.carriage() == policy::Carriage::tcp) &&
           rule.host().matches(place.host) && (any_port || rule.port() == place.port);
  };
  require((set.match({"", place, "", policy::Carriage::tcp}) != nullptr) ==
              std::ranges::any_of(set.rules(), is_about_it),
          "the model decides the same of a tunnel");
}

bool check_rule_set(const Pieces& lines, Effect effect, const policy::Query& query) {
  policy::RuleSet set(effect);
  for (const std::string_view line : lines) {
    const auto rule = Rule::parse(line, effect);
    if (!rule) continue;
    const auto again = Rule::parse(rule->text(), effect);
    require(rule->text().size() > policy::max_rule_bytes ||
                (again && again->text() == rule->text() && again->port() == rule->port() &&
                 again->scheme() == rule->scheme() && again->carriage() == rule->carriage() &&
                 again->path().text() == rule->path().text()),
            "a rule's text is that rule", rule->text());
    check_patterns(*rule, query);
    set.add(*rule);
  }
  check_tunnel(set, effect, query.destination);
  const auto covers = [&query](const Rule& rule) { return rule.covers(query.destination); };
  require(set.covers(query.destination) == std::ranges::any_of(set.rules(), covers),
          "the model covers the same destinations");

  const Rules matching = modelled_match(set, effect, query);
  const Rule* match = set.match(query);
  require(match == nullptr ? matching.empty() : std::ranges::count(matching, match) > 0,
          "the model decides the same");
  if (match != nullptr && policy::is_plain_path(query.path)) {
    const auto exactness = [](const Rule* rule) { return rule->host().fixed_suffix().size(); };
    require(match == *std::ranges::max_element(matching, {}, exactness),
            "the rule is the first of those with the most exact host");
  }
  return match != nullptr;
}

bool check_rules(std::string_view text) {
  const std::string_view method = take_until(text, ' ');
  const auto request = policy::TypedRequest::parse(method, take_until(text, '\n'));
  if (!request) return false;
  const Pieces lines = split(text, '\n');
  const bool restricted = check_rule_set(lines, Effect::restrict, request->query());
  return check_rule_set(lines, Effect::grant, request->query()) || restricted;
}

Result<policy::Policy> policy_in(std::string_view text) {
  EGRET_ASSIGN(const auto root,
               config::parse_document(text, "/nonexistent/egret.yaml", "egret.yaml"));
  return policy::Policy::read(root);
}

bool check_policy_file(std::string_view text) {
  const auto before = policy_in(text);
  if (!before) {
    require(before.error().message.starts_with("egret.yaml:"), "an error says where it is",
            before.error().message);
    return false;
  }
  const auto edited =
      config::add_to_list(text, "/nonexistent/egret.yaml", "egret.yaml", "allow", "GET new.test/a");
  if (!edited) return true;
  const auto after = policy_in(*edited);
  require(after && after->allow.rules().size() == before->allow.rules().size() + 1 &&
              after->allow.rules().back().text() == "GET new.test/a" &&
              after->deny.rules().size() == before->deny.rules().size(),
          "adding a rule adds that alone", *edited);
  return true;
}

bool check_git_config(std::string_view text) {
  const auto settings = sandbox::parse_git_config(text);
  require(!settings || sandbox::parse_git_config(sandbox::format_git_config(*settings)) == settings,
          "settings that are written are read back the same");
  return settings.has_value();
}

}  // namespace

bool rules(std::string_view bytes) {
  const std::string_view kind = take(bytes, 1);
  return kind == "y"   ? check_policy_file(bytes)
         : kind == "g" ? check_git_config(bytes)
                       : check_rules(bytes);
}

}  // namespace egret::fuzz
