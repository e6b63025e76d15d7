#pragma once

#include <vector>

#include "base/address.h"
#include "base/fd.h"
#include "proxy/sidecar/roster.h"

namespace egret::proxy {

// A place on the host's network at which a sidecar listens, and what for.
struct Entrance {
  enum class Kind { proxy, transparent, dns_stream, dns_datagrams, admin };

  Kind kind = Kind::proxy;
  Endpoint address;
  Door door;  // Any but a proxy's or the admin's needs an owner.

  // The socket for it. If the port was 0, it becomes the free one that the socket was given.
  Result<Fd> bind();
};

// Entrances, and a bound socket for each.
struct OpenEntrances {
  std::vector<Entrance> entrances;
  std::vector<Fd> sockets;
};

}  // namespace egret::proxy
