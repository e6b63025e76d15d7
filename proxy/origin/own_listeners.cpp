#include "proxy/origin/own_listeners.h"

#include <algorithm>

#include "net/socket_address.h"

namespace egret::proxy {
namespace {

// Only such an address can be bound. In doubt, the answer is yes.
bool is_on_this_machine(const IpAddress& address) {
  const auto bound = net::bind_socket(net::host_network, SOCK_DGRAM, {address, 0});
  return bound || (bound.error().code != EADDRNOTAVAIL && bound.error().code != EAFNOSUPPORT);
}

}  // namespace

bool reaches_own_listener(const Endpoint& address, std::span<const Endpoint> listeners) {
  return std::ranges::any_of(listeners, [&address](const Endpoint& listener) {
    if (listener.port != address.port) return false;
    if (listener.address == address.address || address.address.is_unspecified()) return true;
    return listener.address.is_unspecified() && is_on_this_machine(address.address);
  });
}

}  // namespace egret::proxy
