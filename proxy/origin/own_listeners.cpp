#include "proxy/origin/own_listeners.h"

#include <sys/un.h>

#include <algorithm>
#include <cstddef>
#include <thread>

#include "net/socket_address.h"

namespace egret::proxy {
namespace {

// Only such an address can be bound. In doubt, the answer is yes.
bool is_on_this_machine(const IpAddress& address) {
  const auto bound = net::bind_socket(net::host_network, SOCK_DGRAM, {address, 0});
  return bound || (bound.error().code != EADDRNOTAVAIL && bound.error().code != EAFNOSUPPORT);
}

// Binds or connects.
template <auto Attach>
Result<Fd> dashboard_mark(std::uint16_t port) {
  sockaddr_un address{.sun_family = AF_UNIX};
  const std::size_t size = fmt::format("egret-dashboard-{}", port)
                               .copy(&address.sun_path[1], sizeof address.sun_path - 1);
  Fd socket(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  if (!socket || Attach(socket.get(), reinterpret_cast<sockaddr*>(&address),
                        static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + size)) != 0) {
    return system_error("cannot keep port {} from agents", port);
  }
  return socket;
}

}  // namespace

Result<Fd> Dashboards::announce(std::uint16_t port) {
  auto mark = dashboard_mark<::bind>(port);
  if (mark) std::this_thread::sleep_for(2 * memory);
  return mark;
}

// With no descriptor to ask with, there is none to dial with either.
bool Dashboards::is_at(std::uint16_t port) {
  const net::Time now = net::Clock::now();
  if (port == clear_port_ && now < clear_until_) return false;
  const auto reached = dashboard_mark<::connect>(port);
  if (reached || reached.error().code != ECONNREFUSED) return reached.ok();
  clear_port_ = port;
  clear_until_ = now + memory;
  return false;
}

// The destination matters where a corporate proxy on this machine would do the dialling.
bool Dashboards::is_among(const Route& route, const Destination& destination) {
  const auto is_one = [this](const Endpoint& place) {
    return (place.address.is_loopback() || place.address.is_unspecified()) && is_at(place.port);
  };
  return std::ranges::any_of(route.addresses(), is_one) ||
         (destination.host.is_loopback() && is_at(destination.port));
}

bool reaches_own_listener(const Endpoint& address, std::span<const Endpoint> listeners) {
  return std::ranges::any_of(listeners, [&address](const Endpoint& listener) {
    if (listener.port != address.port) return false;
    if (listener.address == address.address || address.address.is_unspecified()) return true;
    return listener.address.is_unspecified() && is_on_this_machine(address.address);
  });
}

}  // namespace egret::proxy
