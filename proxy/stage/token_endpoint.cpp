#include "proxy/stage/token_endpoint.h"

#include <algorithm>

#include "base/encoding.h"
#include "base/text.h"
#include "net/mailbox.h"
#include "proxy/limits.h"
#include "proxy/pipeline/journal.h"
#include "proxy/stage/carrier.h"
#include "proxy/stage/credential_use.h"
#include "proxy/stage/renewal.h"
#include "vault/mint/session.h"
#include "vault/mint/token_message.h"

namespace egret::proxy {
namespace {

using vault::Credential;
using vault::TokenMessage;

TokenMessage message_of(const Request& request) {
  const bool fits = request.body && request.body->size() <= limits::fetched_body_size;
  return (fits ? TokenMessage::parse(*request.body) : std::nullopt).value_or(TokenMessage());
}

const Credential* to_log_in(const Request& request, std::span<const Credential* const> candidates) {
  const TokenMessage asked = message_of(request);
  const std::string_view grant = asked["grant_type"];
  if (grant != "authorization_code" && !grant.ends_with(":device_code")) return nullptr;
  const auto found = std::ranges::find_if(candidates, [](const Credential* candidate) {
    return candidate->login && candidate->login->is_open() && !candidate->revoked;
  });
  return found == candidates.end() ? nullptr : *found;
}

Reply token_reply(int status, TokenMessage answer, const Credential& credential) {
  put_phantoms_in(answer, credential);
  Reply reply{{status, status == 200 ? "OK" : "Not OK"}, std::string(answer.body().reveal())};
  reply.head.headers.add("Content-Type", answer.content_type());
  reply.head.headers.add("Cache-Control", "no-store");
  reply.head.body = http::Extent::of(reply.body.size());
  return reply;
}

Reply reply_from_lease(const Credential& credential, const vault::Grant& grant) {
  auto answer = TokenMessage::parse(grant.details.reveal()).value_or(TokenMessage());
  if (grant.expires != vault::Moment::max()) {
    answer.fields["expires_in"] =
        std::max<std::int64_t>((grant.expires - vault::moment_now()).count(), 1);
  }
  return token_reply(200, std::move(answer), credential);
}

// As the agent sent it, but with the real one of any client's secret that it has a phantom for.
vault::WebRequest login_request(const Request& request, const Credential& credential) {
  const std::string_view phantom = credential.phantom_of(vault::Role::client_secret);
  const std::string_view secret = credential.value_of(vault::Role::client_secret);
  vault::WebRequest sent{"POST", credential.spec.mint.url.value(), {}, Secret(*request.body)};
  if (TokenMessage asked = message_of(request);
      !phantom.empty() && asked["client_secret"] == phantom) {
    asked.set("client_secret", secret);
    sent.body = asked.body();
  }
  const std::array<std::string, 4> left_out{"host", "content-length", "accept-encoding", "cookie"};
  for (const http::Field field : request.head.headers) {
    if (has_word(left_out, field.name)) continue;
    sent.add(field.name, field.value);
    const Carrier login(field.value);
    if (phantom.empty() || !iequals(field.name, "authorization") || !login.is_login()) continue;
    const std::size_t password = login.text().find(':') + 1;
    if (login.text().substr(password) != phantom) continue;
    Secret swapped(login.text().substr(0, password));
    append_percent_encoded(swapped, secret);
    sent.headers.back().value = login.wrap(std::move(swapped));
  }
  return sent;
}

}  // namespace

TokenEndpoint::TokenEndpoint(std::span<const Credential> credentials, const PhantomIndex& index)
    : index_(index) {
  for (const Credential& credential : credentials) {
    if (!credential.spec.mint.endpoints.rules().empty()) with_endpoints_.push_back(&credential);
  }
}

TokenEndpoint::Credentials TokenEndpoint::issued_at(const Request& request) const {
  Credentials found;
  std::ranges::copy_if(with_endpoints_, std::back_inserter(found),
                       [&request](const Credential* one) {
                         return one->spec.mint.endpoints.match(request.query()) != nullptr;
                       });
  return found;
}

bool TokenEndpoint::needs_body(const Request& request) const { return !issued_at(request).empty(); }

// The credential whose phantom the request gives as its refresh token or its client's secret.
const Credential* TokenEndpoint::to_renew(const Request& request,
                                          const Credentials& candidates) const {
  const TokenMessage asked = message_of(request);
  const bool refreshes = asked["grant_type"] == "refresh_token";
  if (!refreshes && asked["grant_type"] != "client_credentials") return nullptr;
  const Carrier login(request.head.headers.find("authorization").value_or(""));
  for (const std::string_view text :
       {asked["refresh_token"], asked["client_secret"], login.text()}) {
    for (const PhantomIndex::Match& match : index_.find_all(text)) {
      const bool fits =
          match.role == (refreshes ? vault::Role::refresh_token : vault::Role::client_secret);
      if (fits && std::ranges::count(candidates, match.credential) > 0) return match.credential;
    }
  }
  return nullptr;
}

std::optional<Denial> TokenEndpoint::inspect(Request& request) const {
  const Credentials candidates = issued_at(request);
  if (candidates.empty()) return std::nullopt;
  const http::Extent& body = request.head.body;
  const bool body_to_come = !request.body && !body.is_empty() && !body.is_tunnel();
  const bool is_post = request.head.method == "POST";

  const Credential* renewed = is_post ? to_renew(request, candidates) : nullptr;
  // A login changes the vault, and so is judged again, when no further one is permitted.
  const bool logs_in =
      request.deputy != nullptr || (is_post && to_log_in(request, candidates) != nullptr);
  if (renewed != nullptr || body_to_come || logs_in) {
    request.deputy = this;
    if (renewed == nullptr) return std::nullopt;
    request.carry(*renewed);
    return objection_to_use(request, *renewed);
  }
  const auto guard = std::ranges::find_if(
      candidates, [](const Credential* candidate) { return !candidate->spec.allows_foreign; });
  if (guard == candidates.end()) return std::nullopt;
  const vault::CredentialSpec& spec = (*guard)->spec;
  return Denial{
      "foreign_credential",
      fmt::format(
          "this is the token endpoint of {}, and the request has none of its phantoms{}", spec.name,
          spec.mint.refreshes ? "; a login needs `egret run --login " + spec.name + "`" : "")};
}

net::Task<Result<Reply>> TokenEndpoint::answer(const Request& request, Journal& journal) const {
  const Credentials candidates = issued_at(request);
  const Credential* renewed = to_renew(request, candidates);
  for (const auto& [credential, grant] : request.grants) {
    if (credential == renewed) co_return reply_from_lease(*credential, *grant);
  }
  const Credential* credential = to_log_in(request, candidates);
  if (credential == nullptr) co_return error("another login has succeeded meanwhile");

  net::Mailbox<Result<vault::Session::LoginAnswer>> mailbox;
  credential->login->start(login_request(request, *credential), mailbox.sender());
  const auto login = co_await mailbox.receive();
  if (!login) {
    // The cause may name the operator's files.
    journal.record("credential", {{"name", std::string_view(credential->spec.name)},
                                  {"change", std::string_view("login_failed")},
                                  {"detail", std::string_view(login.error().message)}});
    co_return error("the login failed; the log's last `credential` event has the cause");
  }
  if (login->grant) take_note_of(*login->grant, *credential, "login", request, journal);
  auto said = TokenMessage::parse(login->response->body.reveal());
  if (!said)
    co_return error("it answered {}, with neither JSON nor a form", login->response->status);
  co_return token_reply(login->response->status, std::move(*said), *credential);
}

}  // namespace egret::proxy
