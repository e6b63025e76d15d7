#include "proxy/stage/foreign_cookies.h"

#include <algorithm>

#include "base/text.h"

namespace egret::proxy {
namespace {

// A cookie may be set for a whole domain, so the hosts of one credential share theirs. With a
// wildcard, though, one of them could be anybody's.
std::string cookie_realm(const vault::Credential& guard, const Host& host) {
  const auto is_named = [&host](const policy::Rule& rule) { return rule.host().exact() == host; };
  return std::ranges::any_of(guard.spec.hosts.rules(), is_named) ? "$" + guard.spec.name
                                                                 : host.text();
}

}  // namespace

bool ForeignCookies::holds_phantom(std::string_view pair) const {
  const auto matches = index_.find_all(pair);
  return matches.size() == 1 && matches.front().credential != nullptr &&
         matches.front().offset == pair.find('=') + 1 && matches.front().end == pair.size();
}

std::optional<Denial> ForeignCookies::inspect(Request& request) const {
  http::Headers& headers = request.head.headers;
  if (!headers.find("cookie")) return std::nullopt;
  const auto guards = hosts_.guarding(request.destination);
  if (guards.empty()) return std::nullopt;

  std::vector<std::string_view> pairs;
  for (const http::Field field : headers) {
    if (!iequals(field.name, "cookie")) continue;
    for (const std::string_view pair : split(field.value, ';')) {
      if (!trim(pair).empty()) pairs.push_back(trim(pair));
    }
  }
  const auto is_foreign = [&](std::string_view pair) {
    const auto has_set_it = [&](const vault::Credential* guard) {
      return jar_.has(cookie_realm(*guard, request.destination.host), pair);
    };
    return std::ranges::none_of(guards, has_set_it) && !holds_phantom(pair);
  };
  if (std::erase_if(pairs, is_foreign) == 0) return std::nullopt;
  request.findings.add("foreign_cookie");
  const std::string kept = fmt::format("{}", fmt::join(pairs, "; "));
  headers.remove("cookie");
  if (!kept.empty()) headers.add("Cookie", kept);
  return std::nullopt;
}

Status ForeignCookies::filter_head(const Request& request, http::ResponseHead& response,
                                   Findings& /*findings*/) const {
  for (const http::Field field : response.headers) {
    if (!iequals(field.name, "set-cookie")) continue;
    for (const vault::Credential* guard : hosts_.guarding(request.destination)) {
      jar_.add(cookie_realm(*guard, request.destination.host),
               field.value.substr(0, field.value.find(';')));
    }
  }
  return {};
}

}  // namespace egret::proxy
