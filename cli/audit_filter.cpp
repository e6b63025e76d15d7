#include "cli/audit_filter.h"

#include "audit/time_range.h"
#include "base/environment.h"
#include "base/text.h"
#include "cli/console.h"
#include "policy/deep/act.h"

namespace egret::cli {
namespace {

template <typename T>
Result<T> for_option(std::string_view option, Result<T> result) {
  if (result) return result;
  return error("{}: {}", option, result.error().message);
}

// A tool's bare name would quietly match nothing.
Status check_act_pattern(std::string_view pattern) {
  if (contains(pattern.substr(0, pattern.find(':')), "*") || policy::Act::parse(pattern)) return {};
  return error(R"("{}" starts with no kind of act; write one like fetch, push, tool:NAME, )"
               "mutation:FIELD or 'model:*'",
               printable(pattern));
}

Status read_times(const FilterOptions& options, audit::Filter& filter) {
  const audit::Time now = audit::current_time();
  if (options.last && options.since) return error("give --last or --since, not both");
  if (options.last) {
    EGRET_ASSIGN(const auto length, for_option("--last", parse_duration(*options.last)));
    filter.since = now - length;
  }
  if (options.since) {
    EGRET_ASSIGN(const auto range, for_option("--since", audit::parse_time(*options.since, now)));
    filter.since = range.first;
  }
  if (options.until) {
    EGRET_ASSIGN(const auto range, for_option("--until", audit::parse_time(*options.until, now)));
    filter.until = range.last;
  }
  if (filter.since && filter.until && *filter.until < *filter.since) {
    return error("--until ({}) comes before the start ({})", audit::timestamp(*filter.until),
                 audit::timestamp(*filter.since));
  }
  return {};
}

}  // namespace

std::vector<Parameter> FilterOptions::parameters() {
  return {
      {"--agent", &agents, "Only this agent", "NAME"},
      {"--run", &runs, "Only this run", "ID"},
      {"--host", &hosts, "Only this host, as in a rule: api.github.com, '**.github.com'", "HOST"},
      {"--path", &paths, "Only this path, as in a rule: /user, '/repos/**'", "PATH"},
      {"--credential", &credentials, "Only requests that used this credential", "NAME"},
      {"--finding", &findings, "Only requests with this finding, such as phantom_misuse", "NAME"},
      {"--act", &acts, "Only requests that do this: push, 'tool:*', 'model:claude-*'", "ACT"},
      {"--observed", &observed, "Only requests that `mode: observe` alone allowed"},
      {"--last", &last, "Only the latest stretch of time: 90s, 15m, 1h, 2d", "DURATION"},
      {"--since", &since, "From this time: 2026-01-31, 2026-01-31T14:30Z, 2h", "TIME"},
      {"--until", &until, "Up to and including this time", "TIME"},
      log_parameter(),
  };
}

Parameter FilterOptions::log_parameter() {
  return {"--log", &log, "Read this evidence bundle, or another state folder", "FOLDER"};
}

Result<Path> FilterOptions::log_home() const {
  if (!log) return state_folder();
  std::error_code failure;
  const Path given = std::filesystem::canonical(*log, failure);
  if (failure) return errno_error(failure.value(), "--log: cannot read " + printable(*log));
  if (!is_directory(given, failure)) {
    return error("--log: {} is not a folder; if it is an archive, unpack it", printable(*log));
  }
  if (is_directory(given / audit::log_folder_name, failure)) return given;
  if (given.filename() == audit::log_folder_name) return given.parent_path();
  return error("--log: there is no audit/ folder in {}", printable(*log));
}

Result<audit::Filter> FilterOptions::filter() const {
  audit::Filter filter;
  filter.agents = agents;
  filter.runs = runs;
  filter.credentials = credentials;
  filter.findings = findings;
  filter.observed = observed;
  for (const auto& act : acts) EGRET_TRY(for_option("--act", check_act_pattern(act)));
  filter.acts = acts;
  for (const auto& host : hosts) EGRET_TRY(for_option("--host", filter.add_host(host)));
  for (const auto& path : paths) EGRET_TRY(for_option("--path", filter.add_path(path)));
  EGRET_TRY(read_times(*this, filter));
  return filter;
}

void warn_of_unreadable_lines(std::size_t count) {
  if (count == 0) return;
  say("warning: skipped {} of the log that could not be read; run `egret audit verify`",
      counted(count, "line"));
}

}  // namespace egret::cli
