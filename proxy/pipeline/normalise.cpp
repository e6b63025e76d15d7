#include "proxy/pipeline/normalise.h"

#include "base/text.h"
#include "http/target.h"

namespace egret::proxy {
namespace {

Denial mismatch(std::string_view place, std::string_view named, const Destination& destination) {
  return {"host_mismatch", fmt::format("{} names {}, but the connection is for {}", place,
                                       printable(named), destination.url())};
}

std::optional<Denial> read_absolute_target(Request& request, const Entry& entry) {
  auto target = http::Target::parse(request.head.method, request.head.target);
  if (!target) return bad_request(target.error().message);
  if (!target->scheme && entry.transparent) {
    const auto named =
        Destination::parse(Scheme::http, request.head.headers.find("host").value_or(""));
    if (!named) return bad_request("Host: " + named.error().message);
    request.destination = {Scheme::http, named->host, default_port(Scheme::http)};
  } else if (!target->scheme && !entry.target) {
    return bad_request("this is a proxy, which takes CONNECT or a whole URL");
  }
  std::optional<Denial> denial;
  if (target->scheme) {
    auto named = Destination::parse(*target->scheme, target->authority);
    if (!named) return bad_request(named.error().message);
    if (!entry.target) request.destination = *named;
    if (*named != request.destination) denial = mismatch("the URL", named->url(), *entry.target);
  }
  request.head.target = std::move(target->origin_form);
  return denial;
}

std::optional<Denial> check_host_header(Request& request) {
  const Destination& destination = request.destination;
  const auto sent = request.head.headers.find("host");
  if (!sent) request.head.headers.add("Host", destination.authority());
  if (!sent || *sent == destination.host.in_url()) return std::nullopt;

  const auto parts = AuthorityText::split(*sent);
  const auto host = parts ? Host::parse(parts->host) : parts.error();
  if (!host) return bad_request("Host: " + host.error().message);
  if (*host == destination.host && parts->port.value_or(destination.port) == destination.port) {
    return std::nullopt;
  }
  return mismatch("Host", *sent, destination);
}

std::optional<Denial> check_server_name(const Entry& entry, const Destination& destination) {
  if (entry.server_name && *entry.server_name != destination.host) {
    return mismatch("TLS", entry.server_name->text(), destination);
  }
  // With no name, an address that serves many hosts might give any of them.
  if (entry.carriage == policy::Carriage::passthrough && !entry.server_name &&
      !destination.host.address()) {
    return mismatch("TLS", "no host", destination);
  }
  return std::nullopt;
}

}  // namespace

std::optional<Denial> normalise(Request& request, const Entry& entry) {
  if (entry.carriage != policy::Carriage::http)
    return check_server_name(entry, request.destination);
  const std::string& method = request.head.method;
  if (iequals(method, "CONNECT")) {
    return bad_request(entry.target ? "CONNECT inside a tunnel" : "CONNECT takes HOST:PORT");
  }
  // Rules use this word for an upgrade.
  if (iequals(method, "WEBSOCKET")) return bad_request("WEBSOCKET is not an HTTP method");

  if (auto denial = read_absolute_target(request, entry)) return denial;
  if (auto denial = check_server_name(entry, request.destination)) return denial;
  return check_host_header(request);
}

}  // namespace egret::proxy
