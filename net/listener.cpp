#include "net/listener.h"

#include <netinet/in.h>
#include <netinet/tcp.h>

namespace egret::net {
namespace {

constexpr unsigned max_accepts_in_a_row = 64;
constexpr auto shortage_pause = std::chrono::milliseconds(50);

}  // namespace

Result<Fd> listening_socket(const Network& network, const Endpoint& address) {
  EGRET_ASSIGN(Fd fd, bind_socket(network, SOCK_STREAM, address));
  set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);  // Accepted sockets inherit it.
  if (::listen(fd.get(), SOMAXCONN) != 0)
    return system_error("cannot listen on {}", address.text());
  return fd;
}

Result<Listener> Listener::open(const Network& network, const Endpoint& address) {
  EGRET_ASSIGN(Fd fd, listening_socket(network, address));
  return Listener(std::move(fd));
}

Task<Socket> Listener::accept() {
  Fd accepted = co_await accept_descriptor();
  co_return Socket(std::move(accepted));
}

Task<Fd> Listener::accept_descriptor() {
  for (;;) {
    co_await watch_.readable();
    Fd accepted(::accept4(fd_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
    if (accepted) {
      if (++accepted_ % max_accepts_in_a_row == 0) watch_.pause();
      co_return std::move(accepted);
    }
    if (errno == EAGAIN) {
      watch_.drained();
    } else if (errno != ECONNABORTED) {
      co_await sleep_for(shortage_pause);
    }
  }
}

Endpoint Listener::address() const { return local_endpoint(fd_); }

}  // namespace egret::net
