#include "proxy/pipeline/request_log.h"

#include <algorithm>

#include "base/text.h"
#include "proxy/agent.h"
#include "proxy/usage/usage_meter.h"

namespace egret::proxy {
namespace {

// Anything else in the place of a method is a header's value, which the log does not keep.
bool is_short_word(std::string_view text) {
  constexpr std::size_t longest = 12;
  return text.size() <= longest && std::ranges::all_of(text, is_upper);
}

}  // namespace

// NOLINTNEXTLINE(bugprone-exception-escape): only running out of memory could throw.
RequestLog::~RequestLog() {
  if (!denied_ && !intent_ && request_.decision.asks()) {
    deny({"approval", "it ended while it waited for the operator's approval", 0});
  }
  if (!denied_ && !intent_ && request_.decision.denied() && request_.is_body_due) {
    Denial denial = denial_for(request_.decision, request_.query());
    denial.status = delivery_.status;
    deny(denial);
  }
  if (denied_) return;
  if (!intent_) intend("");
  report_later_findings();
  const auto usage = later_findings_.usage ? later_findings_.usage->finish() : std::nullopt;
  const auto duration = net::Clock::now() - began_;
  const auto finish = [](const auto& body) { return body ? body() : audit::BodyRecord(); };
  const audit::BodyRecord body_out = finish(later_findings_.body_out);
  const audit::BodyRecord body_in = finish(later_findings_.body_in);
  journal_.record(audit::OutcomeRecord{
      .request = *intent_,
      .outcome = delivery_.complete ? audit::Outcome::complete : outcome_,
      .status = delivery_.status,
      .bytes_out = delivery_.begun ? upload_.size() : 0,
      .bytes_in = delivery_.bytes,
      .duration_ms = static_cast<std::uint64_t>(duration / std::chrono::milliseconds(1)),
      .error = error_,
      .findings = later_findings_.names,
      .finding_details = later_findings_.details,
      .body_out = &body_out,
      .body_in = &body_in,
      .reason = reason_,
      .usage = usage ? &*usage : nullptr,
      .acts = later_findings_.acts,
      .observed = later_findings_.is_observed,
  });
}

audit::RequestRecord RequestLog::describe() const {
  const Destination& destination = request_.destination;
  const Shown* shown = request_.shown.get();
  const bool known = !destination.host.text().empty();
  audit::RequestRecord record{
      .host = shown != nullptr ? shown->host : destination.host.text(),
      .port = known ? destination.port : std::uint16_t{0},
      .client = entry_.client,
      .findings = request_.findings.names,
      .finding_details = request_.findings.details,
      .approval = request_.approval,
      .acts = request_.acts,
  };
  if (request_.carriage != policy::Carriage::http) {
    record.protocol = name_of(request_.carriage);
    return record;
  }
  record.method = shown != nullptr ? shown->method : request_.method();
  if (std::ranges::all_of(request_.other_methods, is_short_word))
    record.other_methods = request_.other_methods;
  record.scheme = known ? name_of(destination.scheme) : "";
  record.path = shown != nullptr ? shown->path : request_.head.path();
  record.query = shown != nullptr ? shown->query : request_.head.query();
  return record;
}

void RequestLog::report_findings() {
  if (!journal_.is_watched()) return;
  summary_ = request_.summary();
  for (const std::string& name : request_.findings.names) journal_.report_finding(summary_, name);
}

void RequestLog::report_later_findings() {
  const std::vector<std::string>& names = later_findings_.names;
  while (!summary_.empty() && reported_ < names.size())
    journal_.report_finding(summary_, names[reported_++]);
}

audit::Sequence RequestLog::deny(const Denial& denial) {
  denied_ = true;
  report_findings();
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
  report_findings();
  std::vector<std::string> credentials;
  for (const auto* credential : request_.credentials) credentials.push_back(credential->spec.name);
  audit::RequestRecord record = describe();
  hides_host_ = record.host != request_.destination.host.text();
  record.allowed = request_.decision.allowed();
  record.observed = request_.decision.is_observed;
  if (const policy::Rule* rule = request_.decision.rule) {
    record.rule = rule->text();
    record.preset = rule->preset();
  }
  record.address = address;
  record.credentials = credentials;
  intent_ = journal_.record(record);
  return *intent_;
}

void RequestLog::follow(const Request& cleared) {
  later_findings_.note_new = [this, &cleared](const audit::FindingDetail& detail) {
    report_later_findings();
    if (detail.action == "deny") return;  // The outcome follows at once.
    const Shown* shown = cleared.shown.get();
    journal_.record_late(
        {"finding",
         {{"request", static_cast<std::int64_t>(intent_.value())},
          {"method", shown != nullptr ? shown->method : cleared.method()},
          {"host",
           std::string_view(shown != nullptr ? shown->host : cleared.destination.host.text())},
          {"port", std::int64_t{cleared.destination.port}},
          {"path", shown != nullptr ? shown->path : cleared.head.path()}},
         {&detail.name, 1},
         {&detail, 1}});
  };
}

void RequestLog::refuse_rest(const Request& cleared, const Denial& denial) {
  reason_ = denial.reason;
  journal_.tally_denial(cleared.summary(), denial);
}

void RequestLog::end(audit::Outcome outcome, std::string error) {
  outcome_ = outcome;
  error_ = hides_host_ ? "the cause is left out, since it may name the host" : std::move(error);
}

}  // namespace egret::proxy
