#include "proxy/stage/method_override.h"

#include "base/text.h"
#include "http/method_override.h"
#include "proxy/agent.h"

namespace egret::proxy {

std::optional<Denial> MethodOverride::inspect(Request& request) const {
  constexpr std::size_t max_overrides = 3;
  request.other_methods.clear();  // It is inspected again if it turns out to need its body.
  for (const http::Field field : request.head.headers) {
    if (!http::overrides_method(field.name)) continue;
    if (contains(field.value, ",") || request.other_methods.size() == max_overrides) {
      return bad_request("it overrides its method more than once");
    }
    const std::string& method = request.other_methods.emplace_back(to_upper(field.value));
    const policy::Query query = request.query_as(method);
    const policy::Decision decision = request.agent->policy.decide(query);
    if (!decision.denied()) {
      if (request.decision.allowed() && decision.is_stricter_than(request.decision))
        request.decision = decision;
      continue;
    }
    Denial denial = denial_for(decision, query);
    denial.detail =
        fmt::format("{} makes it {}, and {}", field.name, method.substr(0, 40), denial.detail);
    return denial;
  }
  return std::nullopt;
}

}  // namespace egret::proxy
