#include "policy/trial/logged_call.h"

#include <algorithm>

#include "policy/deep/deep_rule.h"

namespace egret::policy {
namespace {

Ruling cannot_tell(std::string why) { return {.detail = std::move(why), .is_certain = false}; }

bool has_query_conditions(const Policy& policy, const Query& query) {
  const auto tests_it = [](const Bearing& bearing) { return !bearing.rule->query.empty(); };
  for (const Policy* one = &policy; one != nullptr; one = one->base.get()) {
    for (const DeepRuleSet* rules : {&one->deep_allow, &one->deep_ask, &one->deep_deny}) {
      if (std::ranges::any_of(rules->about(query), tests_it)) return true;
    }
  }
  return false;
}

Ruling judge_remote_again(const Policy& policy, const LoggedCall& call) {
  if (!call.has_host) return cannot_tell("the log does not keep its host");
  Query query = call.query();
  query.carriage = policy.carriage_to(query.destination);
  if (query.carriage != Carriage::http) return {.decision = policy.decide(query)};

  const Destination& destination = call.destination;
  const bool takes_others = policy.mode != Mode::enforce;
  if (call.carriage != Carriage::http) {
    const bool is_open =
        std::ranges::count(policy.ports_for(destination.host), destination.port) > 0 ||
        (takes_others && destination.port == default_port(Scheme::https));
    return is_open ? cannot_tell("it would be inspected, and the log has none of its requests")
                   : Ruling{};
  }
  if (!call.has_path) {
    return takes_others || policy.expects(destination)
               ? cannot_tell("the log does not keep its whole path")
               : Ruling{};
  }

  // As in the gateway, what its host, method and path deny is not looked into.
  if (Decision most = policy.decide(query); most.denied()) return {.decision = std::move(most)};
  if (!call.has_parameters && has_query_conditions(policy, query))
    return cannot_tell("the log does not keep its whole query");
  const http::Headers unknown;
  return judge(policy, {query, call.parameters, unknown, "", Message::Body::logged, call.acts});
}

}  // namespace

Ruling judge_again(const Policy& policy, const LoggedCall& call) {
  Ruling ruling = call.local_server ? judge_local_again(policy, *call.local_server, call.acts)
                                    : judge_remote_again(policy, call);
  for (const std::string& method : call.other_methods) {
    LoggedCall overridden = call;
    overridden.method = method;
    Ruling other = judge_remote_again(policy, overridden);
    if (other.decision.is_stricter_than(ruling.decision)) ruling = std::move(other);
  }
  if (!call.has_acts && !ruling.read_as.empty())
    return cannot_tell("the log does not keep all that it does");
  return ruling;
}

}  // namespace egret::policy
