#include "cli/denial_advice.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "cli/drafting/logged_calls.h"

namespace egret::cli {
namespace {

struct KnownReason {
  std::string_view reason;
  std::string_view meaning;
  std::string_view remedy;
};

constexpr auto known_reasons = std::to_array<KnownReason>({
    {"no_rule", "no rule allows this request", ""},
    {"deny_rule", "a deny rule matches this request",
     "A deny rule beats every allow rule. To allow this, narrow or remove it in the policy."},
    {"host_mismatch", "the CONNECT target, the TLS name and the Host header disagree",
     "No rule allows this. The client must name the same host in all three."},
    {"private_address", "the host is, or resolves to, a loopback, private or other special address",
     "To reach it, add its range to upstream.allow_cidrs or its name to upstream.hosts."},
    {"bad_request", "the request is malformed or ambiguous HTTP",
     "No rule allows this. The client must send valid HTTP."},
    {"head_too_large", "the request line and headers are over the size limit",
     "No rule allows this. The client must send less in its URL and headers."},
    {"audit_unavailable", "the log could not be written, and nothing leaves without a record",
     "Check the free space and the permissions of the state folder."},
    {"port_closed", "no rule opens this port",
     "That rule is for HTTPS. Put http:// before the host for plain HTTP, or tcp: for another "
     "protocol."},
    {"tls_handshake", "the TLS handshake with the client failed",
     "The client may ignore the CA bundle in SSL_CERT_FILE, or pin its certificates. A "
     "passthrough: rule lets it through, uninspected."},
    {"foreign_credential", "it carries a key that is not one of the agent's phantoms for this host",
     "No rule allows this. If the key is meant to be used, set `foreign: allow` on the host's "
     "credential."},
    {"proxy_auth", "the client's proxy credentials are not an agent's, or not this listener's",
     "Give the client the variables that `egret env` prints."},
    {"gateway_address", "the host is one of the gateway's own listeners, or the dashboard",
     "No rule allows this."},
    {"credential_unavailable", "the source of a credential that it needs gives no value",
     "The log's last `credential` event has the cause. Requests resume when the value is back."},
    {"credential_withdrawn", "a new policy took away a credential that it needs", ""},
    {"credential_revoked", "the operator revoked a credential that it needs",
     "That lasts until the run ends."},
    {"credential_scope", "it is signed for a service or a region that its credential leaves out",
     "To allow it, add to the credential's `services` or `regions`."},
    {"bad_signature", "its AWS signature is wrong or out of date",
     "The client must sign with the phantoms in its variables."},
    {"issues_credentials", "this AWS call would give the agent a real credential",
     "No rule allows this. Make the call outside, as the credential's `command:` source."},
    {"token_invalid", "its token has been altered, or is not for this agent", "Mint another."},
    {"token_expired", "its token has expired", "Mint another."},
    {"token_not_yet_valid", "its token is not valid yet",
     "`egret token inspect` shows when it is."},
    {"token_revoked", "its token, or one that it derives from, has been revoked", "Mint another."},
    {"token_scope", "its token does not allow this request",
     "`egret token inspect` shows what it allows. A token cannot be widened."},
    {"dlp", "it holds a real credential, a canary, or something that `dlp` denies",
     "Its `finding_details` say what and where. A detector's `except` lets its own findings "
     "through."},
    {"body_too_large", "its body must be inspected whole, and is over the limit",
     "No rule allows this. The client must send less at a time."},
    {"body_unreadable", "its body must be searched, and cannot be read",
     "The client must send a form uncompressed, and any other body as its headers say."},
    {"message_refused", "a message on its WebSocket names a model or a tool that no rule allows",
     "Add it to the rule's `models` or `provider_tools`."},
    {"memory_limit", "the gateway holds as much memory for the agent as it may",
     "No rule helps. The client must read its responses, or have fewer requests open at a time."},
    {"limit", "the agent has reached one of its limits, or a rule's rate",
     "`egret ps` shows what is used. Raise it under `limits`, or at the rule, and reload."},
    {"limit_unavailable", "what the agent has used of its limits cannot be counted",
     "The log's last `limit` event has the cause."},
    {"approval", "it was held for approval, and was denied or got no answer in time",
     "`egret approvals` lists held requests while they wait; `approval.timeout` says how long."},
    {"approval_server", "the host is the ntfy server that approvals come from",
     "No rule allows this, since the agent could answer for itself there."},
    {"killed", "the operator killed the agent", "`egret restart` lets an agent of `serve` go on."},
    {"stopped", "the operator stopped the agent",
     "`egret restart` lets an agent of `serve` go on."},
    {"unreadable", "the process that was to start a program could not be read",
     "No rule allows this. It happens under a program that its user may run but not read."},
    {"too_many_connections", "the run has too many connections open",
     "No rule helps. The client must close or reuse its connections."},
});

// The log has a ruling's words, and these are in them.
bool detail_has(const audit::Event& denial, std::string_view words) {
  return contains(denial.text("detail"), words);
}

policy::Ruling ruling_in_record(const audit::Event& denial, const policy::LoggedCall& call) {
  policy::Ruling ruling{.fails_condition = detail_has(denial, "it fails a condition of")};
  for (const policy::Act& act : call.acts) {
    ruling.read_as.add(act.subject());
    // A model is logged whether or not any rule cares, and naming it would shut out the others.
    if (act.kind != policy::Act::Kind::model || detail_has(denial, act.phrase()))
      ruling.refused.push_back(act);
  }
  return ruling;
}

// Whether the policy would still deny the call with this rule added.
bool is_in_vain(const std::string& rule, policy::Policy policy, const policy::LoggedCall& call) {
  if (!policy.allow_typed(rule)) return true;
  const policy::Ruling ruling = policy::judge_again(policy, call);
  return ruling.is_certain && ruling.decision.denied() && ruling.decision.reason == "no_rule";
}

void advise_on_missing_rule(const audit::Event& denial, const policy::LoggedCall& call,
                            const policy::Policy* policy, DenialAdvice& advice) {
  policy::Ruling ruling = ruling_in_record(denial, call);
  if (ruling.fails_condition) {
    advice.remedy =
        "To allow this, change that condition in the policy. A rule with none would allow whatever "
        "it keeps out.";
    return;
  }
  // A rule made from what the log shortened or concealed would not match the real request.
  if (!call.has_host || !call.has_path || !call.has_acts) return;
  if (policy != nullptr) {
    const policy::Ruling now = policy::judge_again(*policy, call);
    if (now.is_certain && !now.refused.empty()) ruling.refused = now.refused;
  }
  advice.rule = call.local_server ? policy::suggest_local_rule(*call.local_server, ruling)
                                  : policy::suggest_rule(call.query(), ruling);
  if (advice.rule.empty() || policy == nullptr || !is_in_vain(advice.rule, *policy, call)) return;
  advice.rule.clear();
  advice.remedy =
      "A `git`, `mcp` or `graphql` rule governs this endpoint, and a plain rule does not widen it.";
}

std::string rule_for_closed_port(const policy::LoggedCall& call) {
  if (!call.has_host || policy::Upstream().refuses_as_typed(call.destination)) return "";
  const auto rule = policy::Rule::parse(call.destination.authority(), policy::Effect::grant);
  return rule ? rule->text() : "";
}

}  // namespace

DenialAdvice advice_on(const audit::Event& denial, const policy::Policy* policy) {
  const std::string_view reason = denial.text("reason");
  const auto* known = std::ranges::find(known_reasons, reason, &KnownReason::reason);
  if (known == known_reasons.end()) return {};
  DenialAdvice advice{known->meaning, known->remedy};
  if ((reason == "no_rule" || reason == "deny_rule") && is_by_base(denial)) {
    advice.remedy = "No rule of a project's allows this. The base policy is the administrator's.";
    return advice;
  }
  if (reason == "deny_rule" && denial.text("event") == "command") {
    advice.remedy = denial.text("preset").empty()
                        ? "To allow this, narrow or remove that rule under `commands.deny`."
                        : "That rule is part of `commands.preset`. To allow this, list the rules "
                          "that you want in its place.";
  }
  const auto call = call_in(denial);
  if (call && reason == "no_rule") advise_on_missing_rule(denial, *call, policy, advice);
  if (call && reason == "port_closed") advice.rule = rule_for_closed_port(*call);
  if (reason == "body_unreadable" && detail_has(denial, "a rule must read it"))
    advice.remedy = "No rule allows this. The client must send a body that has only one meaning.";
  return advice;
}

}  // namespace egret::cli
