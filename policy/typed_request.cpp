#include "policy/typed_request.h"

#include <algorithm>

#include "base/text.h"
#include "config/secret_shapes.h"

namespace egret::policy {
namespace {

// Any method can be sent, but one close to a known name is a slip of the hand.
Result<std::string> typed_method(std::string_view typed) {
  const auto is_name_byte = [](char c) { return is_alnum(c) || c == '-' || c == '_'; };
  if (typed.empty() || !std::all_of(typed.begin(), typed.end(), is_name_byte)) {
    return error("write one method and then the URL, as in GET https://example.com/");
  }
  if (!is_method_name(typed) && nearest_method(typed)) return Methods().add(typed).error();
  return to_upper(typed);
}

Result<TypedRequest> typed_request(std::string_view method, std::string_view url) {
  TypedRequest request;
  EGRET_ASSIGN(request.method, typed_method(method));

  std::string scheme = "https";
  if (const auto end = url.find("://"); end < url.find_first_of("/?#")) {
    scheme = to_lower(url.substr(0, end));
    url.remove_prefix(end + 3);
  }
  const bool websocket = scheme == "ws" || scheme == "wss";
  if (!websocket && scheme != "http" && scheme != "https") {
    return error("the URL must start with https://, http://, wss:// or ws://");
  }
  if (websocket && request.method == "GET") request.method = "WEBSOCKET";
  Destination& destination = request.destination;
  destination.scheme = scheme == "http" || scheme == "ws" ? Scheme::http : Scheme::https;

  url = url.substr(0, url.find('#'));
  if (contains(url, "?"))
    request.parameters = escaped_as_on_the_wire(url.substr(url.find('?') + 1));
  url = url.substr(0, url.find('?'));
  const auto authority = url.substr(0, url.find('/'));
  // A client sends the user and password in a header, which no rule sees.
  EGRET_ASSIGN(const auto parts, AuthorityText::split(authority.substr(authority.rfind('@') + 1)));
  EGRET_ASSIGN(destination.host, Host::parse_typed(parts.host));
  destination.port = parts.port.value_or(default_port(destination.scheme));
  request.path = url == authority ? "/" : escaped_as_on_the_wire(url.substr(authority.size()));
  return request;
}

}  // namespace

Result<TypedRequest> TypedRequest::parse(std::string_view method, std::string_view url) {
  auto request = typed_request(trim(method), trim(url));
  if (!request) return Error{config::without_secrets(request.error().message)};
  return request;
}

}  // namespace egret::policy
