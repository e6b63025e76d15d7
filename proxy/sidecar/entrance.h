#pragma once

#include "base/address.h"
#include "base/fd.h"
#include "proxy/sidecar/roster.h"

namespace egret::proxy {

// A socket on the host's network, bound and waiting for a sidecar to serve it.
struct Entrance {
  enum class Kind { proxy, transparent, dns_stream, dns_datagrams, admin };

  // Port 0 is any free port.
  static Result<Entrance> open(Kind kind, const Endpoint& address, Door door = {});

  Kind kind = Kind::proxy;
  Endpoint address;  // With the port that it has.
  Door door;         // Any but a proxy's or the admin's needs an owner.
  Fd socket;
};

}  // namespace egret::proxy
