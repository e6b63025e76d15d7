#include "net/relay.h"

#include <poll.h>

#include <array>
#include <cstring>

#include "net/socket_address.h"

namespace egret::net {
namespace {

using relay::Order;

constexpr int relay_patience_ms = 30'000;
constexpr auto relay_pause = std::chrono::milliseconds(50);

Task<> answer_arrives(const Fd& carrier) {
  Watch watch(carrier.get());
  for (char byte = 0; ::recv(carrier.get(), &byte, 1, MSG_PEEK) < 0 && errno == EAGAIN;) {
    watch.drained();
    co_await watch.readable();
  }
}

// The relay writes it in one piece, before anything else.
Result<relay::Answer> take_answer(const Fd& carrier) {
  relay::Answer answer;
  if (::recv(carrier.get(), &answer, sizeof answer, 0) != sizeof answer) {
    return error("the sandbox's relay does not answer");
  }
  if (answer.failure != 0) return errno_error(answer.failure, "the sandbox's relay has failed");
  return answer;
}

Endpoint reported(const sockaddr_storage& address) {
  return endpoint_of(reinterpret_cast<const sockaddr*>(&address)).value_or(Endpoint{});
}

}  // namespace

Result<Fd> Relay::give(const Order& order, int carrier_type) const {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, carrier_type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return system_error("cannot make a socket");
  }
  Fd ours(ends[0]);
  const Fd theirs(ends[1]);

  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  const cmsghdr rights{CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
  std::memcpy(control.data(), &rights, sizeof rights);
  std::memcpy(&control[CMSG_LEN(0)], &ends[1], sizeof(int));
  Order copy = order;
  iovec bytes{&copy, sizeof copy};
  const msghdr packet{.msg_iov = &bytes,
                      .msg_iovlen = 1,
                      .msg_control = control.data(),
                      .msg_controllen = control.size()};
  if (::sendmsg(orders_, &packet, MSG_NOSIGNAL) < 0) {
    return system_error("cannot reach the sandbox's relay");
  }
  return ours;
}

Result<Fd> Relay::bind(const Order& order, int carrier_type, const Endpoint& address) const {
  EGRET_ASSIGN(Fd carrier, give(order, carrier_type));
  pollfd answered{carrier.get(), POLLIN, 0};
  ::poll(&answered, 1, relay_patience_ms);
  const auto answer = take_answer(carrier);
  if (!answer) return error("cannot listen on {}: {}", address.text(), answer.error().message);
  return carrier;
}

Result<Relay::Listener> Relay::listen(const Endpoint& address) {
  const Order order{Order::Kind::listen, ++last_id_, 0, SocketAddress(address).storage};
  EGRET_ASSIGN(Fd carrier, bind(order, SOCK_STREAM, address));
  return Listener(*this, order.id, std::move(carrier));
}

Result<Fd> Relay::bind_datagrams(const Endpoint& address) {
  const Order order{Order::Kind::datagrams, ++last_id_, 0, SocketAddress(address).storage};
  return bind(order, SOCK_SEQPACKET, address);
}

Task<Result<Socket>> Relay::carry(Order order) {
  order.id = ++last_id_;
  EGRET_CO_ASSIGN(Fd carrier, give(order, SOCK_STREAM));
  co_await answer_arrives(carrier);
  EGRET_CO_ASSIGN(const relay::Answer answer, take_answer(carrier));
  auto reset = [orders = orders_, id = order.id] {
    const Order last{.kind = Order::Kind::reset, .subject = id};
    ::send(orders, &last, sizeof last, MSG_NOSIGNAL);
  };
  co_return Socket(std::move(carrier), {reported(answer.local), reported(answer.peer), reset});
}

Task<Result<Socket>> Relay::dial(std::span<const Endpoint> addresses) {
  std::optional<Error> failure;
  for (const Endpoint& address : addresses) {
    const Order order{.kind = Order::Kind::connect, .address = SocketAddress(address).storage};
    auto socket = co_await carry(order);
    if (socket) co_return socket;
    if (!failure) failure = socket.error();
  }
  co_return failure.value_or(error("there is no address to connect to"));
}

Task<Socket> Relay::Listener::accept() {
  const Order order{.kind = Order::Kind::accept, .subject = id_};
  for (;;) {
    auto socket = co_await relay_->carry(order);
    if (socket) co_return std::move(*socket);
    co_await sleep_for(relay_pause);
  }
}

}  // namespace egret::net
