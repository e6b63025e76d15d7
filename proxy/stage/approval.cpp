#include "proxy/stage/approval.h"

#include "net/mailbox.h"
#include "proxy/agent.h"
#include "proxy/oversight/question.h"

namespace egret::proxy {

// Inspection finds the credentials that are part of the scope, so this says no until that is done.
bool Approval::needs_body(const Request& request) const {
  return request.decision.asks() && request.is_inspected &&
         !request.agent->oversight->approvals.standing_answer(scope_of(request));
}

std::optional<Denial> Approval::inspect(Request& request) const {
  request.is_inspected = true;
  if (request.decision.allowed() && has_finding_to_ask_about(request)) {
    request.decision.verdict = policy::Verdict::ask;
    request.decision.reason = "dlp";
  }
  return std::nullopt;
}

net::Task<std::optional<Denial>> Approval::wait(Request& request, Journal& /*journal*/) const {
  Approvals& approvals = request.agent->oversight->approvals;
  if (auto standing = approvals.standing_answer(scope_of(request))) {
    request.approval = std::move(*standing);
  } else {
    net::Mailbox<std::optional<Denial>> mailbox;
    const auto place = approvals.hold(question_about(request),
                                      request.agent->policy.approval_timeout, mailbox.sender());
    if (!place) co_return place.error();
    request.approval = (*place)->id();
    const net::Duration left = (*place)->deadline() - net::Clock::now();
    auto refusal = co_await net::within(left, mailbox.receive());
    if (!refusal) {
      approvals.expire(request.approval);
      refusal = co_await mailbox.receive();
    }
    if (*refusal) co_return std::move(*refusal);
  }
  request.decision.verdict = policy::Verdict::allow;
  co_return std::nullopt;
}

}  // namespace egret::proxy
