#include "proxy/sidecar/entrance.h"

#include "net/listener.h"

namespace egret::proxy {

Result<Fd> Entrance::bind() {
  EGRET_ASSIGN(Fd socket, kind == Kind::dns_datagrams
                              ? net::bind_socket(net::host_network, SOCK_DGRAM, address)
                              : net::listening_socket(net::host_network, address));
  address = net::local_endpoint(socket);
  return socket;
}

}  // namespace egret::proxy
