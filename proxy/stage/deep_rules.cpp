#include "proxy/stage/deep_rules.h"

#include "policy/deep/git.h"
#include "proxy/agent.h"

namespace egret::proxy {
namespace {

bool is_looked_into(const Request& request) {
  return !request.decision.denied() &&
         policy::may_look_deeper(request.agent->policy, request.query(),
                                 !request.head.body.is_empty());
}

policy::Appetite appetite_for(const Request& request) {
  if (!is_looked_into(request)) return policy::Appetite::nothing;
  const http::Extent& body = request.head.body;
  const bool is_sized = body.kind == http::Extent::Kind::sized;
  return policy::appetite_of(request.agent->policy, request.query(), request.head.headers,
                             is_sized ? std::optional(body.size) : std::nullopt);
}

std::string without_findings(const Request& request, std::string_view text) {
  return LeakFinder::Search(request.agent->leaks, request, LeakFinder::Use::record)
      .excerpt(text, true);
}

}  // namespace

policy::Message message_of(const Request& request, std::string_view method) {
  const http::RequestHead& head = request.head;
  policy::Message message{request.query_as(method), head.query(), head.headers};
  if (request.body) {
    message.body = *request.body;
  } else if (!head.body.is_empty() && !head.body.is_tunnel()) {
    message.body = request.prefix ? std::string_view(*request.prefix) : "";
    message.extent = policy::Message::Body::partial;
  }
  return message;
}

Denial denial_for(const policy::Ruling& ruling, const Request& request,
                  const policy::Query& query) {
  Denial denial = denial_for(ruling.decision, query);
  if (!ruling.detail.empty()) denial.detail = without_findings(request, ruling.detail);
  if (!ruling.detail.empty() && ruling.decision.is_by_base) denial.detail += " (the base policy)";
  denial.suggested_rule = policy::suggest_rule(query, ruling);
  if (without_findings(request, denial.suggested_rule) != denial.suggested_rule)
    denial.suggested_rule.clear();
  return denial;
}

std::vector<std::string> shown_acts(const policy::Ruling& ruling, const Request& request) {
  std::vector<std::string> texts;
  texts.reserve(ruling.acts.size());
  for (const policy::Act& act : ruling.acts) texts.push_back(without_findings(request, act.text()));
  return texts;
}

bool DeepRules::needs_body(const Request& request) const {
  return appetite_for(request) == policy::Appetite::whole;
}

PrefixTest DeepRules::needs_prefix(const Request& request) const {
  if (appetite_for(request) != policy::Appetite::push_commands) return {};
  return policy::PushCommandsEnd();
}

std::optional<Denial> DeepRules::inspect(Request& request) const {
  if (request.is_body_due || !is_looked_into(request)) return std::nullopt;
  const policy::Policy& policy = request.agent->policy;
  std::string_view method = request.method();
  policy::Ruling ruling = policy::judge(policy, message_of(request, method));
  for (const std::string& other : request.other_methods) {
    policy::Ruling as_other = policy::judge(policy, message_of(request, other));
    if (as_other.decision.is_stricter_than(ruling.decision)) {
      std::swap(ruling, as_other);
      method = other;
    }
    ruling.take_in(as_other);
  }
  if (!request.decision.is_stricter_than(ruling.decision)) request.decision = ruling.decision;
  request.decision.deep_rules = ruling.decision.deep_rules;
  request.acts = shown_acts(ruling, request);
  request.ruling = std::make_shared<const policy::Ruling>(std::move(ruling));
  if (!request.decision.denied()) return std::nullopt;
  return denial_for(*request.ruling, request, request.query_as(method));
}

}  // namespace egret::proxy
