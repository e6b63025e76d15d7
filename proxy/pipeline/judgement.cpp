#include "proxy/pipeline/judgement.h"

#include <algorithm>

namespace egret::proxy {

std::optional<Denial> decide_and_inspect(Request& request) {
  const policy::Query query = request.query();
  request.decision = request.agent->policy.decide(query);
  std::optional<Denial> denial;
  if (!request.decision.allowed()) denial = denial_for(request.decision, query);
  for (const auto& inspector : request.agent->stages.inspectors) {
    auto objection = inspector->inspect(request);
    if (!denial) denial = std::move(objection);
  }
  return denial;
}

std::optional<Denial> objection_of(std::shared_ptr<const Agent> agent, const Request& request,
                                   const Route* route) {
  Request afresh{std::move(agent), request.head, request.destination, request.carriage};
  // Only the policy's word ends a request. A passing fault, such as a source that fails, does not.
  if (auto denial = decide_and_inspect(afresh); denial && denial->is_lasting()) return denial;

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
