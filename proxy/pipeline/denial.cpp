#include "proxy/pipeline/denial.h"

namespace egret::proxy {

Denial denial_for(const policy::Decision& decision, const policy::Query& query) {
  if (decision.reason == "private_address") return private_address(query.destination.host.text());
  if (decision.reason == "approval_server")
    return {decision.reason,
            "that server carries the operator's answers, and no rule can allow it"};
  const std::string_view whose = decision.is_by_base ? "the base policy" : "the policy";
  if (decision.rule != nullptr) {
    const std::string& rule = decision.rule->text();
    return {.reason = decision.reason,
            .detail = fmt::format("{} denies \"{}\"", whose, rule),
            .rule = rule};
  }
  return {.reason = decision.reason,
          .detail = fmt::format("no rule in {} allows it", whose),
          .suggested_rule = decision.is_by_base ? "" : policy::suggest_rule(query)};
}

Denial over_share(const Failure& failure) {
  const bool memory = failure.kind == Failure::Kind::out_of_memory;
  return {memory ? "memory_limit" : "too_many_connections", failure.message, 503};
}

Denial refusal_of(const Failure& failure) {
  if (failure.kind == Failure::Kind::unallowed) return {"message_refused", failure.message};
  return {failure.kind == Failure::Kind::over_limit ? "limit" : "dlp", failure.message};
}

Denial bad_request(std::string_view flaw) {
  return {"bad_request", fmt::format("the request is malformed or ambiguous: {}", flaw), 400};
}

// Nothing tells which protocol the client wanted.
Denial port_closed(const Host& host, std::uint16_t port) {
  return {
      "port_closed",
      fmt::format("no rule opens this port; `egret allow` takes tcp:{0}:{1} for a tunnel, {0}:{1} "
                  "for HTTPS, or http://{0}:{1}",
                  host.in_url(), port)};
}

Denial private_address(std::string_view what) {
  return {"private_address",
          fmt::format("{} is a loopback, private or other special address, which only "
                      "upstream.hosts or upstream.allow_cidrs can permit",
                      what)};
}

// The cause is for the operator, and is in the log's `credential` event.
Denial credential_unavailable(std::string_view name) {
  return {"credential_unavailable", fmt::format("the source of {} gives no value now", name), 503};
}

}  // namespace egret::proxy
