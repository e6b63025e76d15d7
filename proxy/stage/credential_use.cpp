#include "proxy/stage/credential_use.h"

#include <algorithm>

#include "base/text.h"
#include "proxy/agent.h"
#include "vault/token_book.h"

namespace egret::proxy {
namespace {

template <typename Test>
bool holds_for_each_method(const Request& request, Test test) {
  return test(request.method()) && std::ranges::all_of(request.other_methods, test);
}

}  // namespace

bool may_carry(const Request& request, const vault::Credential& credential) {
  return request.destination.scheme == Scheme::https &&
         holds_for_each_method(request, [&](std::string_view method) {
           // The answer to a TRACE is the request itself.
           return !iequals(method, "TRACE") &&
                  credential.spec.hosts.match(request.query_as(method));
         });
}

std::optional<Denial> objection_to_token(const Request& request, const PhantomIndex::Match& match) {
  if (match.credential == nullptr) {
    return Denial{"token_invalid", "its token has been altered, or is not for this agent"};
  }
  if (!match.token) return std::nullopt;
  request.agent->memory->has_used_token = true;
  const vault::Scope& scope = match.token->scope;
  if (match.token->revoked) {
    return Denial{"token_revoked",
                  match.credential->tokens->fault()
                      ? "the list of revoked tokens cannot be read"
                      : "its token, or one that it derives from, has been revoked"};
  }
  if (request.time >= scope.expires) return Denial{"token_expired", "its token has expired"};
  if (request.time < scope.not_before)
    return Denial{"token_not_yet_valid", "its token is not valid yet"};
  const auto is_in_scope = [&](std::string_view method) {
    return scope.allows(request.query_as(method));
  };
  if (holds_for_each_method(request, is_in_scope)) return std::nullopt;
  return Denial{"token_scope",
                "its token does not allow it; `egret token inspect` shows what does"};
}

std::optional<Denial> objection_to_use(const Request& request,
                                       const vault::Credential& credential) {
  const std::string& name = credential.spec.name;
  if (credential.revoked) {
    return Denial{"credential_revoked",
                  fmt::format("the operator has revoked {} for this run", name)};
  }
  if (credential.fault) return credential_unavailable(name);
  const auto& fleet = request.agent->oversight->fleet;
  if (fleet && !fleet->permits_credentials()) {
    return Denial{
        "fleet_unavailable",
        fmt::format("the gateway is out of step with its fleet, which may have revoked {}", name),
        503};
  }
  return std::nullopt;
}

}  // namespace egret::proxy
