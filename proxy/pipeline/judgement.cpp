#include "proxy/pipeline/judgement.h"

#include <algorithm>

namespace egret::proxy {

void decide(Request& request) { request.decision = request.agent->policy.decide(request.query()); }

bool needs_body(const Request& request) {
  const auto needs_it = [&request](const auto& inspector) {
    return inspector->needs_body(request);
  };
  const http::Extent& body = request.head.body;
  return !request.decision.denied() && !body.is_empty() && !body.is_tunnel() &&
         std::ranges::any_of(request.agent->stages.inspectors, needs_it);
}

PrefixTest needs_prefix(const Request& request) {
  if (request.head.body.is_empty() || request.head.body.is_tunnel()) return {};
  for (const auto& inspector : request.agent->stages.inspectors) {
    if (PrefixTest test = inspector->needs_prefix(request)) return test;
  }
  return {};
}

std::optional<Denial> inspect(Request& request) {
  std::optional<Denial> denial;
  if (request.decision.denied()) denial = denial_for(request.decision, request.query());
  for (const auto& inspector : request.agent->stages.inspectors) {
    auto objection = inspector->inspect(request);
    if (!denial) denial = std::move(objection);
  }
  return denial;
}

std::optional<Denial> objection_of(std::shared_ptr<const Agent> agent, const Request& request,
                                   const Route* route) {
  Request afresh{std::move(agent), request.head, request.destination, request.carriage};
  afresh.time = request.time;
  afresh.body = request.body;
  afresh.prefix = request.prefix;
  afresh.is_body_due = request.is_body_due;
  afresh.signature = request.signature;
  afresh.deputy = request.deputy;
  decide(afresh);
  // Only the policy's word ends a request. A passing fault, such as a source that fails, does not.
  if (auto denial = inspect(afresh); denial && denial->is_lasting()) return denial;
  if (afresh.decision.asks() && !request.decision.asks() && request.approval.empty())
    return Denial{"approval", "it now needs the operator's approval"};
  // Its messages would go on being judged by the policy that it began with.
  if (request.head.is_websocket() && afresh.ruling && afresh.ruling->reads_frames() &&
      policy::terms_for_frames(afresh.agent->policy, request.query()) !=
          policy::terms_for_frames(request.agent->policy, request.query())) {
    return Denial{"message_refused", "the rules for its messages have changed"};
  }

  const Destination& destination = request.destination;
  if (route != nullptr && !route->is_permitted_by(afresh.agent->policy.upstream, destination)) {
    return private_address(fmt::format("the address of {}", destination.host.text()));
  }
  for (const vault::Credential* carried : request.credentials) {
    const std::string& name = carried->spec.name;
    const auto is_it = [&name](const vault::Credential* bound) { return bound->spec.name == name; };
    if (std::ranges::any_of(afresh.credentials, is_it)) continue;
    return Denial{"credential_withdrawn", fmt::format("the policy no longer gives it {}", name)};
  }
  return std::nullopt;
}

}  // namespace egret::proxy
