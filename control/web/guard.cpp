#include "control/web/guard.h"

#include "base/crypto.h"
#include "base/destination.h"
#include "base/text.h"

namespace egret::control {
namespace {

// At any port, since an SSH tunnel may have another.
bool names_loopback(std::string_view authority) {
  const auto place = Destination::parse(Scheme::http, authority);
  if (!place) return false;
  const auto address = place->host.address();
  return address ? address->is_loopback() : place->host.text() == "localhost";
}

bool bears_token(const http::Headers& headers, std::string_view token) {
  constexpr std::string_view scheme = "Bearer ";
  const std::string_view value = headers.find("Authorization").value_or("");
  return istarts_with(value, scheme) &&
         equal_in_constant_time(sha256(trim(value.substr(scheme.size()))).view(),
                                sha256(token).view());
}

}  // namespace

std::optional<WebReply> dashboard_refusal(const http::RequestHead& head, std::string_view token) {
  const http::Headers& headers = head.headers;
  const std::string_view host = headers.find("Host").value_or("");
  if (headers.count("Host") != 1 || !names_loopback(host) || !head.target.starts_with('/'))
    return WebReply::failure(403,
                             "the dashboard answers only as localhost, or at a loopback address");
  const auto origin = headers.find("Origin");
  if (headers.count("Origin") > 1 || (origin && !iequals(*origin, fmt::format("http://{}", host))))
    return WebReply::failure(403, "the dashboard takes no request from another origin");
  if (!head.path().starts_with("/api/") || bears_token(headers, token)) return std::nullopt;
  WebReply reply = WebReply::failure(
      401, "send the token that `egret dashboard` printed, as `Authorization: Bearer TOKEN`");
  reply.headers.emplace_back("WWW-Authenticate", "Bearer");
  return reply;
}

}  // namespace egret::control
