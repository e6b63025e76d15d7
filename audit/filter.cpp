#include "audit/filter.h"

#include <algorithm>

#include "base/text.h"
#include "policy/path_readings.h"

namespace egret::audit {
namespace {

using policy::Effect;

template <typename Entry, typename Test>
bool passes(const std::vector<Entry>& wanted, Test test) {
  return wanted.empty() || std::any_of(wanted.begin(), wanted.end(), test);
}

bool passes_name(const std::vector<std::string>& wanted, std::string_view name) {
  return passes(wanted, [name](const std::string& entry) { return entry == name; });
}

bool passes_names(const std::vector<std::string>& wanted, std::span<const std::string> names) {
  return passes(wanted, [names](const std::string& entry) {
    return std::find(names.begin(), names.end(), entry) != names.end();
  });
}

bool host_matches(const policy::Rule& wanted, std::string_view logged, std::int64_t port) {
  if (wanted.port() && port != *wanted.port()) return false;
  if (const auto host = Host::parse(logged)) return wanted.host().matches(*host);
  // A DNS question can hold any bytes, and a concealed value leaves a marker.
  return !logged.empty() && glob_matches(wanted.host().text(), to_lower(logged));
}

bool path_matches(const policy::PathPattern& wanted, std::string_view path) {
  if (!path.starts_with('/')) return false;
  const auto fits = [&](std::string_view form) { return wanted.matches(form, Effect::restrict); };
  if (policy::is_plain_path(path)) return fits(path);
  const auto readings = policy::readings_of(path, Effect::restrict);
  return !readings || std::any_of(readings->begin(), readings->end(), fits);
}

}  // namespace

std::int64_t denials_in(const Event& event) {
  // An allowed request has a reason only if it was stopped part-way.
  if (event.text("decision") == "allow") return event.text("reason").empty() ? 0 : 1;
  if (event.text("decision") != "deny") return 0;
  if (event.text("event") != "suppressed") return 1;
  return std::max<std::int64_t>(event.number("count").value_or(1), 1);
}

bool is_observed(const Event& event) {
  const auto* mark = std::get_if<Event::Json>(event.find("observed"));
  return mark != nullptr && mark->text == "true";
}

std::span<const std::string> credentials_used_by(const Event& event) {
  if (event.text("event") == "run_start") return {};
  return event.texts("credentials");
}

Status Filter::add_host(std::string_view typed) {
  EGRET_ASSIGN(auto rule, policy::Rule::parse(typed, Effect::restrict));
  if (contains(rule.text(), " ") || !(rule.path().any() || rule.path().text() == "/")) {
    return error("\"{}\" is more than a host; give HOST[:PORT] here, and a path to --path",
                 printable(typed));
  }
  hosts.push_back(std::move(rule));
  return {};
}

Status Filter::add_path(std::string_view typed) {
  if (!typed.starts_with('/')) {
    return error(R"("{}" does not start with a slash; write it like /repos or "/repos/**")",
                 printable(typed));
  }
  EGRET_ASSIGN(auto pattern, policy::PathPattern::parse(typed));
  paths.push_back(std::move(pattern));
  return {};
}

bool Filter::may_match(const Frame& frame) const {
  if (since && frame.time < since_text_.format(*since)) return false;
  if (until && frame.time > until_text_.format(*until)) return false;
  return (!denied || contains(frame.hashed, "decision\"")) &&
         (credentials.empty() || contains(frame.hashed, "credentials\"")) &&
         (findings.empty() || contains(frame.hashed, "findings\"") ||
          contains(frame.hashed, "allow\""));
}

bool Filter::matches(const Event& event) const {
  const auto is_wanted = [this](const std::string& act) { return wants_act(act); };
  return (!denied || denials_in(event) > 0) && passes_names(findings, event.texts("findings")) &&
         (!observed || is_observed(event)) &&
         (acts.empty() || std::ranges::any_of(event.texts("acts"), is_wanted)) &&
         matches_before_outcome(event);
}

bool Filter::depends_on_outcome() const {
  return denied || observed || !findings.empty() || !acts.empty();
}

bool Filter::wants_act(std::string_view act) const {
  return passes(acts, [act](const std::string& pattern) {
    return glob_matches(pattern, act) || pattern == act.substr(0, act.find(':'));
  });
}

bool Filter::matches_before_outcome(const Event& event) const {
  return (!denied || !event.text("decision").empty()) && wants_run(event.text("run")) &&
         passes_name(agents, event.text("agent")) &&
         passes_names(credentials, credentials_used_by(event)) &&
         wants_host(event.text("host"), event.number("port").value_or(-1)) &&
         wants_path(event.text("path"));
}

bool Filter::wants_run(std::string_view run) const { return passes_name(runs, run); }

bool Filter::wants_host(std::string_view host, std::int64_t port) const {
  return passes(hosts, [&](const auto& wanted) { return host_matches(wanted, host, port); });
}

bool Filter::wants_path(std::string_view path) const {
  return passes(paths, [&](const auto& wanted) { return path_matches(wanted, path); });
}

}  // namespace egret::audit
