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

}  // namespace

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

}  // namespace egret::cli
