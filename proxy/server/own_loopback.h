#pragma once

#include <functional>
#include <span>

#include "base/destination.h"
#include "net/socket.h"
#include "proxy/codec/exchange.h"

namespace egret::proxy {

// `localhost` in a sandbox is the sandbox's own, even for a client that sends it to the proxy.
// Such traffic never leaves, so it has no rules, credentials or records.
class OwnLoopback {
 public:
  // Connects within the sandbox's network.
  using Dialler = std::function<net::Task<Result<net::Socket>>(std::span<const Endpoint>)>;

  explicit OwnLoopback(Dialler dial_inside) : dial_inside_(std::move(dial_inside)) {}

  // A connection to the agent's own server at `destination`, if it has one there.
  net::Task<std::optional<net::Socket>> dial(const Destination& destination) const;

  // Passes the client's request to the agent's own server, if that is what its URL names.
  net::Task<bool> try_to_serve(ClientExchange& client) const;

 private:
  Dialler dial_inside_;
};

}  // namespace egret::proxy
