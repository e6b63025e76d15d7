#include "proxy/sidecar/entrance.h"

#include "net/listener.h"

namespace egret::proxy {

Result<Entrance> Entrance::open(Kind kind, const Endpoint& address, Door door) {
  EGRET_ASSIGN(Fd socket, kind == Kind::dns_datagrams
                              ? net::bind_socket(net::host_network, SOCK_DGRAM, address)
                              : net::listening_socket(net::host_network, address));
  const Endpoint bound = net::local_endpoint(socket);
  return Entrance{kind, bound, std::move(door), std::move(socket)};
}

}  // namespace egret::proxy
