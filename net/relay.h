#pragma once

#include <span>

#include "net/relay_protocol.h"
#include "net/socket.h"

namespace egret::net {

// Listens and connects in a network whose sockets cannot be handed out, such as gVisor's, by way of
// a relay that lives there. It must outlive its listeners and sockets.
class Relay {
 public:
  // As net::Listener.
  class Listener {
   public:
    Task<Socket> accept();

   private:
    friend class Relay;
    Listener(Relay& relay, std::uint64_t id, Fd carrier)
        : relay_(&relay), id_(id), carrier_(std::move(carrier)) {}

    Relay* relay_;
    std::uint64_t id_;
    Fd carrier_;
  };

  // `orders` is the channel to it, and stays the caller's.
  explicit Relay(int orders) : orders_(orders) {}

  // These two block for the moment that the relay takes.
  Result<Listener> listen(const Endpoint& address);
  // A socket of messages: each is a relay::Envelope and then a datagram.
  Result<Fd> bind_datagrams(const Endpoint& address);

  // Connects to the first of `addresses` that takes the call.
  Task<Result<Socket>> dial(std::span<const Endpoint> addresses);

 private:
  Result<Fd> give(const relay::Order& order, int carrier_type) const;
  Result<Fd> bind(const relay::Order& order, int carrier_type, const Endpoint& address) const;
  Task<Result<Socket>> carry(relay::Order order);

  int orders_;
  std::uint64_t last_id_ = 0;
};

}  // namespace egret::net
