#include "proxy/server/own_loopback.h"

#include <netinet/in.h>

#include "http/target.h"
#include "proxy/codec/http1_origin.h"
#include "proxy/limits.h"
#include "proxy/pipeline/relay.h"
#include "sandbox-launcher/plan.h"

namespace egret::proxy {

net::Task<std::optional<net::Socket>> OwnLoopback::dial(const Destination& destination) const {
  if (!destination.host.is_loopback() || sandbox::is_gateway_port(destination.port))
    co_return std::nullopt;
  std::vector<Endpoint> addresses;
  if (const auto& typed = destination.host.address()) {
    addresses.push_back({*typed, destination.port});
  } else {
    addresses.push_back({IpAddress::loopback(), destination.port});
    addresses.push_back({IpAddress::from_bytes(in6addr_loopback.s6_addr), destination.port});
  }
  auto socket = co_await net::within(limits::connect_time, dial_inside_(addresses));
  if (!socket || !*socket) co_return std::nullopt;
  co_return std::move(**socket);
}

net::Task<bool> OwnLoopback::try_to_serve(ClientExchange& client) const {
  http::RequestHead& head = client.head();
  auto target = http::Target::parse(head.method, head.target);
  if (client.flaw() || !target || target->scheme != Scheme::http) co_return false;
  const auto destination = Destination::parse(Scheme::http, target->authority);
  if (!destination) co_return false;
  auto socket = co_await dial(*destination);
  if (!socket) co_return false;

  head.target = std::move(target->origin_form);
  if (!head.headers.find("host")) head.headers.add("Host", destination->authority());
  if (head.expects_continue) head.headers.add("Expect", "100-continue");
  Http1Origin server(std::make_unique<net::Socket>(std::move(*socket)), false, nullptr);
  Upload upload(client.body(), head.body);
  Delivery delivery;
  const http::SecretFields no_secrets;
  co_await net::until(relay(client, server, head, no_secrets, upload, delivery), client.hang_up());
  co_return true;
}

}  // namespace egret::proxy
