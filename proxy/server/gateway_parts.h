#pragma once

#include <memory>
#include <optional>

#include "net/socket_address.h"
#include "proxy/agent.h"
#include "proxy/pipeline/logbook.h"

namespace egret::tls {
class Authority;
}  // namespace egret::tls

namespace egret::proxy {

// What a gateway is made from. Whatever is referred to must outlive it.
struct GatewayParts {
  std::shared_ptr<const Agent> agent;
  Logbook& log;
  const tls::Authority& authority;

  net::Network inside;       // The sandbox's network, in which every address is local.
  std::optional<int> relay;  // If set, the way into that network instead: see net::Relay.

  std::vector<std::uint16_t> published_ports;  // The sandbox's, to offer on the host's loopback.
  std::vector<std::uint16_t> host_ports;       // To listen at inside. The policy says what follows.
};

}  // namespace egret::proxy
