#include "proxy/stage/renewal.h"

#include <algorithm>

#include "net/mailbox.h"
#include "proxy/agent.h"
#include "proxy/pipeline/journal.h"
#include "vault/lease.h"

namespace egret::proxy {
namespace {

void record_change(Journal& journal, std::string_view name, std::string_view change,
                   std::string_view detail = "") {
  journal.record("credential", {{"name", name}, {"change", change}, {"detail", detail}});
}

// Null if it fails.
net::Task<vault::Lease::Held> renewed(const vault::Credential& credential, Journal& journal) {
  struct Outcome {
    Result<vault::Lease::Held> grant;
    bool is_news;
  };
  net::Mailbox<Outcome> mailbox;
  credential.lease->renew([send = mailbox.sender()](const auto& grant, bool is_news) {
    send({grant, is_news});
  });
  const Outcome outcome = co_await mailbox.receive();
  if (outcome.grant) co_return *outcome.grant;
  if (outcome.is_news) {
    record_change(journal, credential.spec.name, "unavailable", outcome.grant.error().message);
  }
  co_return nullptr;
}

}  // namespace

void take_note_of(const vault::Grant& grant, const vault::Credential& credential,
                  std::string_view change, const Request& request, Journal& journal) {
  if (!request.agent->memory->values.learn(credential, grant)) return;
  for (const auto& entry : grant.values) journal.conceal(credential.spec.name, entry.second);
  record_change(journal, credential.spec.name, change);
}

bool Renewal::holds(const Request& request) const {
  return std::ranges::any_of(request.credentials,
                             [](const vault::Credential* one) { return one->lease != nullptr; });
}

net::Task<std::optional<Denial>> Renewal::wait(Request& request, Journal& journal) const {
  for (const vault::Credential* credential : request.credentials) {
    if (!credential->lease) continue;
    vault::Lease::Held grant = credential->lease->current();
    if (!grant) grant = co_await renewed(*credential, journal);
    if (!grant) co_return credential_unavailable(credential->spec.name);
    take_note_of(*grant, *credential, "renewed", request, journal);
    request.grants.emplace_back(credential, std::move(grant));
  }
  co_return std::nullopt;
}

Status Renewal::filter_head(const Request& request, http::ResponseHead& response,
                            Findings& /*findings*/) const {
  if (response.status != 401) return {};
  for (const auto& [credential, grant] : request.grants) credential->lease->note_refusal(grant);
  return {};
}

}  // namespace egret::proxy
