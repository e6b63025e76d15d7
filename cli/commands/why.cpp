#include <memory>

#include "audit/index/events.h"
#include "audit/log_reader.h"
#include "base/text.h"
#include "cli/audit_filter.h"
#include "cli/audit_source.h"
#include "cli/audit_text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/denial_advice.h"
#include "cli/policy_file.h"

namespace egret::cli {
namespace {

using audit::Event;

struct WhyOptions {
  FilterOptions filters;
  bool json = false;
};

struct LastDenial {
  std::optional<Event> event;
  std::string policy;  // Empty if its agent had no policy file.

  // A `suppressed` event only counts denials, and has nothing to explain.
  void consider(Event denial) {
    if (denial.text("event") != "suppressed") event = std::move(denial);
  }
};

Status find_in_index(audit::index::Index& index, const audit::Filter& filter, LastDenial& last) {
  last = {};
  EGRET_TRY(each_event(index, filter, audit::index::Direction::newest_first, [&](Event denial) {
    last.consider(std::move(denial));
    return !last.event;
  }));
  if (last.event) {
    EGRET_ASSIGN(last.policy,
                 policy_file_of(index, last.event->text("run"), last.event->text("agent")));
  }
  warn_of_unreadable_lines(index.unreadable_lines(filter));
  return {};
}

Result<std::string> policy_in_files(const Path& home, const Event& denial) {
  audit::Filter filter;
  filter.runs.emplace_back(denial.text("run"));
  filter.agents.emplace_back(denial.text("agent"));
  EGRET_ASSIGN(auto reader, audit::LogReader::open(home, filter));
  for (;;) {
    EGRET_ASSIGN(const auto event, reader.next());
    if (!event) return std::string();
    if (event->find("policy") != nullptr) return std::string(event->text("policy"));
  }
}

Status find_in_files(const Path& home, const audit::Filter& filter, LastDenial& last) {
  EGRET_ASSIGN(auto reader, audit::LogReader::open(home, filter));
  for (;;) {
    EGRET_ASSIGN(auto denial, reader.next());
    if (!denial) break;
    last.consider(std::move(*denial));
  }
  if (last.event) {
    EGRET_ASSIGN(last.policy, policy_in_files(home, *last.event));
  }
  warn_of_unreadable_lines(reader.take_unreadable());
  return {};
}

Result<LastDenial> last_denial(const LogSource& log, audit::Filter filter) {
  filter.denied = true;
  LastDenial last;
  const auto work = [&](audit::index::Index& index) { return find_in_index(index, filter, last); };
  EGRET_ASSIGN(const bool indexed, log.use_kept_index(work));
  if (!indexed) EGRET_TRY(find_in_files(log.home(), filter, last));
  return last;
}

// The command must change the policy that denied the request, wherever it is typed.
std::string allow_command_line(std::string_view rule, const std::string& policy) {
  std::error_code unknown;
  const bool found_here =
      policy.empty() || std::filesystem::equivalent("egret.yaml", policy, unknown);
  return fmt::format("egret allow {}{}", shell_quote(rule),
                     found_here ? "" : " -c " + shell_quote(policy));
}

void print_denial_fact(std::string_view label, std::string_view text) {
  if (!text.empty()) print("{:8} {}", label, printable(text));
}

std::string what_was_denied(const Event& denial) {
  const std::string target = target_of(denial);
  const std::string_view kind = denial.text("event");
  if (kind == "command") return target.empty() ? "a command" : "the command " + target;
  if (kind == "request" || kind == "mcp") return target.empty() ? "a request" : target;
  return target.empty() ? "a connection" : "a connection to " + target;
}

void print_explanation(const Event& denial, const DenialAdvice& advice, const std::string& policy) {
  print_denial_fact("Denied", what_was_denied(denial));
  print_denial_fact("Program", denial.text("program"));
  print_denial_fact("In", denial.text("folder"));
  print_denial_fact("Acts", member_text(denial, "acts"));
  print_denial_fact("When", fmt::format("{}, in run {} of {}", local_time_of(denial),
                                        denial.text("run"), denial.text("agent")));
  const auto detail = denial.text("detail").empty() ? advice.meaning : denial.text("detail");
  print_denial_fact(
      "Reason", fmt::format("{}{}{}", denial.text("reason"), detail.empty() ? "" : ": ", detail));
  print_denial_fact("Rule", denial.text("rule"));
  print_denial_fact("Findings", member_text(denial, "findings"));
  print_denial_fact("Policy", policy);

  if (!advice.rule.empty()) {
    if (policy.empty()) {
      print("\nTo allow it for one run:\n  egret run --allow {} COMMAND", shell_quote(advice.rule));
    }
    print("\nTo allow it{}:\n  {}", policy.empty() ? " for good, after `egret init`" : "",
          printable(allow_command_line(advice.rule, policy)));
  }
  if (!advice.remedy.empty()) print("\n{}", advice.remedy);
}

Result<int> explain_last_denial(const Globals& globals, const WhyOptions& options) {
  EGRET_ASSIGN(const audit::Filter filter, options.filters.filter());
  EGRET_ASSIGN(const auto log, LogSource::open(options.filters, globals, filter));
  EGRET_ASSIGN(auto last, last_denial(log, filter));
  auto& [denial, policy] = last;
  if (!denial) {
    const bool unfiltered = options.filters == FilterOptions{.log = options.filters.log};
    say("the log has no denial{}", unfiltered ? "" : " that matches");
    return exit_negative;
  }
  // Another machine's log names files that are not those of this one.
  const bool is_at_hand = !options.filters.log && policy.starts_with('/');
  const auto file = is_at_hand ? load_trusted_policy_at(policy, false, false) : Error{};
  const DenialAdvice advice = advice_on(*denial, file ? &file->policy : nullptr);
  if (options.json) {
    denial->set("policy", policy);
    denial->set("suggested_rule", advice.rule);
    print_line(denial->json());
  } else {
    print_explanation(*denial, advice, policy);
  }
  return exit_success;
}

}  // namespace

Command why_command() {
  const auto options = std::make_shared<WhyOptions>();
  auto parameters = options->filters.parameters();
  parameters.push_back({"--json", &options->json, "Print the denial as one JSON object"});
  return {
      .name = "why",
      .summary = "Explain the last denial, and how to allow it",
      .parameters = std::move(parameters),
      .run = [options](const Globals& globals) { return explain_last_denial(globals, *options); }};
}

}  // namespace egret::cli
