// Puts whole requests to a policy.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "policy/deep/judge.h"
#include "tests/policy/policies.h"

namespace egret::test {

struct Sent {
  std::string line;  // `METHOD URL`
  std::string body;
  std::vector<std::pair<std::string, std::string>> headers{{"Content-Type", "application/json"}};
  policy::Message::Body extent = policy::Message::Body::whole;
  std::vector<policy::Act> acts;
};

struct Judged {
  policy::Ruling ruling;
  std::string suggestion;
};

inline Judged judged(const policy::Policy& policy, const Sent& sent) {
  const std::string_view line = sent.line;
  const auto space = line.find(' ');
  const auto typed =
      must(policy::TypedRequest::parse(line.substr(0, space), line.substr(space + 1)));
  const std::string_view parameters = line.substr(std::min(line.find('?'), line.size() - 1) + 1);
  http::Headers headers;
  for (const auto& [name, value] : sent.headers) headers.add(name, value);
  const policy::Query query = typed.query();
  Judged result{
      policy::judge(policy, {query, parameters, headers, sent.body, sent.extent, sent.acts})};
  if (policy.decide(query).verdict < result.ruling.decision.verdict)
    throw std::logic_error("judge() gave more than decide() for " + sent.line);
  result.suggestion = policy::suggest_rule(query, result.ruling);
  return result;
}

// "allow", "observed", "ask", or the reason for denying it.
inline std::string verdict(const policy::Policy& policy, const Sent& sent) {
  const policy::Decision decision = judged(policy, sent).ruling.decision;
  if (decision.is_observed) return "observed";
  return std::string(decision.denied() ? decision.reason : name_of(decision.verdict));
}

inline std::vector<std::string> acts_in(const policy::Policy& policy, const Sent& sent) {
  std::vector<std::string> texts;
  for (const policy::Act& act : judged(policy, sent).ruling.acts) texts.push_back(act.text());
  return texts;
}

}  // namespace egret::test
