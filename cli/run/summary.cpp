#include "cli/run/summary.h"

#include "base/text.h"
#include "cli/console.h"

namespace egret::cli {
namespace {

std::string command_to_allow(std::string_view rule, const PolicyFile& policy) {
  const std::string quoted = printable(shell_quote(rule));
  if (!policy.path) {
    return fmt::format("egret run --allow {0} ..., or egret init && egret allow {0}", quoted);
  }
  return fmt::format("egret allow{} {}", policy_option(policy), quoted);
}

// Many clients show nothing of a denial. A run that never used the network ends silently.
void print_summary(const proxy::Tally& tally, std::string_view run, const PolicyFile& policy) {
  if (tally.requests == 0 && tally.tunnels == 0 && tally.denials.empty()) return;
  const std::string connections =
      tally.denied_connections == 0
          ? ""
          : fmt::format("; {} refused", counted(tally.denied_connections, "connection"));
  const std::string expected =
      tally.expected_denials == 0 ? "" : fmt::format(" ({} expected)", tally.expected_denials);
  const std::string tunnels = tally.tunnels == 0 ? "" : "; " + counted(tally.tunnels, "tunnel");
  say("run {}: {}, {} denied{}{}{}", run, counted(tally.requests, "request"), tally.denied_requests,
      expected, tunnels, connections);
  if (tally.observed > 0) {
    say("  `mode: enforce` would have denied {}; to draft rules: egret policy suggest --run {}",
        counted(tally.observed, "request"), run);
  }
  for (const std::string& notice : tally.notices) say("  {}", notice);

  for (const proxy::Tally::Denied& denied : tally.denials) {
    const std::string times = denied.count > 1 ? fmt::format(", {} times", denied.count) : "";
    say("  denied {} ({}{})", printable(denied.what), denied.reason, times);
    if (denied.suggested_rule.empty()) {
      say("    {}", printable(denied.detail));
    } else {
      say("    to allow it: {}", command_to_allow(denied.suggested_rule, policy));
    }
  }
  if (tally.other_denials > 0) {
    say("  and {} more: egret audit --deny --run {}", tally.other_denials, run);
  }
}

}  // namespace

Result<int> end_run(RunLog& log, Presence& presence, const PolicyFile& policy,
                    const std::optional<proxy::Denial>& kill, Result<int> outcome,
                    const std::function<void(const Result<int>&)>& before_leaving) {
  if (kill) outcome = exit_killed;
  const int status = outcome ? *outcome : exit_not_started;
  const bool stopped = presence.was_asked_to_stop();
  const std::string_view cause = kill ? kill->reason : stopped ? "stopped" : "";
  if (const Status sealed = log.seal(status, cause); !sealed)
    say("warning: {}", sealed.error().message);

  print_summary(log.book().open(policy.agent).tally, log.id(), policy);
  if (kill) say("run {} was killed: {}", log.id(), printable(kill->detail));
  if (before_leaving) before_leaving(outcome);
  presence.leave(cause == "stopped" ? "stopped" : kill ? "killed" : "exited", status);
  return outcome;
}

}  // namespace egret::cli
