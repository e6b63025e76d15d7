#include "proxy/pipeline/request_log.h"

#include "proxy/agent.h"

namespace egret::proxy {

RequestLog::~RequestLog() {
  if (denied_) return;
  if (!intent_) intend("");
  const auto duration = net::Clock::now() - began_;
  journal_.record(audit::OutcomeRecord{
      .request = *intent_,
      .outcome = delivery_.complete ? audit::Outcome::complete : outcome_,
      .status = delivery_.status,
      .bytes_out = upload_.size(),
      .bytes_in = delivery_.bytes,
      .duration_ms = static_cast<std::uint64_t>(duration / std::chrono::milliseconds(1)),
      .error = error_,
      .findings = later_findings_.names,
  });
}

audit::RequestRecord RequestLog::describe() const {
  const Destination& destination = request_.destination;
  if (request_.carriage != policy::Carriage::http) {
    return {.protocol = name_of(request_.carriage),
            .host = destination.host.text(),
            .port = destination.port,
            .client = entry_.client};
  }
  const bool known = !destination.host.text().empty();
  return {
      .method = request_.method(),
      .scheme = known ? name_of(destination.scheme) : "",
      .host = destination.host.text(),
      .port = known ? destination.port : std::uint16_t{0},
      .path = request_.head.path(),
      .query = request_.head.query(),
      .client = entry_.client,
      .findings = request_.findings.names,
  };
}

audit::Sequence RequestLog::deny(const Denial& denial) {
  denied_ = true;
  audit::RequestRecord record = describe();
  record.rule = denial.rule;
  record.reason = denial.reason;
  record.detail = denial.detail;
  record.status = denial.status;
  const bool by_rules = denial.reason == "no_rule" || denial.reason == "deny_rule";
  if (by_rules && request_.agent->policy.quiet.match(request_.query()) != nullptr) {
    journal_.tally_expected_denial();
  } else {
    journal_.tally_denial(request_.summary(), denial);
  }
  return journal_.record(record);
}

audit::Sequence RequestLog::intend(std::string_view address) {
  std::vector<std::string> credentials;
  for (const auto* credential : request_.credentials) credentials.push_back(credential->spec.name);
  audit::RequestRecord record = describe();
  record.allowed = request_.decision.allowed();
  if (const policy::Rule* rule = request_.decision.rule) {
    record.rule = rule->text();
    record.preset = rule->preset();
  }
  record.address = address;
  record.credentials = credentials;
  intent_ = journal_.record(record);
  return *intent_;
}

void RequestLog::end(audit::Outcome outcome, std::string error) {
  outcome_ = outcome;
  error_ = std::move(error);
}

}  // namespace egret::proxy
