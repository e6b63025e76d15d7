#pragma once

#include <chrono>
#include <span>

#include "base/address.h"
#include "base/fd.h"
#include "net/wait.h"
#include "proxy/origin/route.h"

namespace egret::proxy {

// Whether dialling `address` would reach one of `listeners`, which are the gateway's own. No policy
// permits that: it would lead to the metrics, or in through another agent's listener.
bool reaches_own_listener(const Endpoint& address, std::span<const Endpoint> listeners);

// The ports of loopback at which `egret dashboard` listens, which no policy permits either. Each
// dashboard holds an abstract socket with its port in the name: like the port, that belongs to the
// network and not to a state folder, and goes when its process does. For one thread.
class Dashboards {
 public:
  // Call it before answering, and keep the result for as long. It returns when every gateway knows.
  static Result<Fd> announce(std::uint16_t port);

  bool is_among(const Route& route, const Destination& destination);

 private:
  static constexpr std::chrono::milliseconds memory{50};

  bool is_at(std::uint16_t port);

  std::uint16_t clear_port_ = 0;
  net::Time clear_until_;
};

}  // namespace egret::proxy
