#include "proxy/mcp/offer.h"

#include "audit/timestamp.h"
#include "base/text.h"
#include "proxy/agent.h"
#include "proxy/mcp/lists.h"
#include "proxy/mcp/pins.h"
#include "proxy/mcp/rpc.h"

namespace egret::proxy::mcp {
namespace {

constexpr std::size_t fingerprint_digits = 12;

void report_amiss(const Offer& offer, Findings& findings, audit::FindingDetail detail,
                  std::string_view notice) {
  findings.add(std::move(detail));
  offer.agent.oversight->news->post_notice(offer.agent.name, notice);
}

void check_pin(const Offer& offer, const std::string& name, const policy::Json& tool,
               PinCheck& check, Findings& findings) {
  LeakFinder::Search search(offer.agent.leaks);
  Pin seen = describe_tool(tool);
  seen.agent = offer.agent.name;
  seen.server = search.excerpt(offer.name, true);
  seen.tool = search.concealed(name);
  seen.text = search.concealed(seen.text);
  seen.time = audit::timestamp(audit::current_time());
  const auto holds = check.holds(seen);
  if (!holds) {
    report_amiss(offer, findings, {"mcp_pin_failed", seen.tool, "response_body", "", "flag"},
                 fmt::format("a tool of {} cannot be checked against its pin: {}", seen.server,
                             holds.error().message));
  } else if (!*holds) {
    const std::string fingerprint = seen.digest.substr(0, fingerprint_digits);
    report_amiss(
        offer, findings, {"mcp_tool_changed", seen.tool, "response_body", fingerprint, "flag"},
        fmt::format("the tool {:.128} of {} has changed since it was pinned ({}); see `egret pins`",
                    seen.tool, seen.server, fingerprint));
  }
}

}  // namespace

std::optional<std::string> Offer::screen(std::string_view message, Findings& findings) const {
  std::optional<PinCheck> check;
  auto filtered = filter_lists(message, [&](const policy::Act& act, const policy::Json& item) {
    if (!policy::is_offered(agent.policy, server, act)) return false;
    if (!pins || act.kind != policy::Act::Kind::tool) return true;
    if (!check) check.emplace(agent.oversight->state_folder, agent.name);
    check_pin(*this, act.name, item, *check, findings);
    return true;
  });
  if (filtered) return std::move(*filtered);
  const std::string notice =
      fmt::format("egret withheld a list from {}, because {}",
                  LeakFinder::Search(agent.leaks).excerpt(name, true), filtered.error().message);
  report_amiss(*this, findings, {"mcp_list_unreadable", "", "response_body", "", "deny"}, notice);
  return Callers::of_responses(message).error("list_unreadable", printable(notice) + ".");
}

}  // namespace egret::proxy::mcp
