#include "sandbox-launcher/docker/init/carrying.h"

#include <poll.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "net/relay_protocol.h"

namespace egret::sandbox::docker {
namespace {

using net::relay::Envelope;
using Datagram = std::array<char, 1500>;

struct alignas(cmsghdr) ControlSpace {
  std::array<char, CMSG_SPACE(sizeof(in_pktinfo))> bytes{};
};

msghdr packet_for(Envelope& envelope, iovec& bytes, ControlSpace& control) {
  return {.msg_name = &envelope.client,
          .msg_namelen = sizeof envelope.client,
          .msg_iov = &bytes,
          .msg_iovlen = 1,
          .msg_control = control.bytes.data(),
          .msg_controllen = control.bytes.size()};
}

// What the other side has no room for is dropped, as any network may.
void carry_questions(const Fd& socket, const Fd& carrier) {
  for (Datagram datagram;;) {
    Envelope envelope;
    ControlSpace control;
    std::array<iovec, 2> parts{{{&envelope, sizeof envelope}, {datagram.data(), datagram.size()}}};
    msghdr packet = packet_for(envelope, parts[1], control);
    const ssize_t size = ::recvmsg(socket.get(), &packet, 0);
    if (size < 0 && errno == ECONNREFUSED) continue;  // An earlier reply found nobody.
    if (size < 0) return;
    if (const cmsghdr* asked = CMSG_FIRSTHDR(&packet)) {
      std::memcpy(&envelope.asked, CMSG_DATA(asked), sizeof envelope.asked);
    }
    parts[1].iov_len = static_cast<std::size_t>(size);
    const msghdr wrapped{.msg_iov = parts.data(), .msg_iovlen = parts.size()};
    ::sendmsg(carrier.get(), &wrapped, MSG_DONTWAIT | MSG_NOSIGNAL);
  }
}

bool carry_replies(const Fd& carrier, const Fd& socket) {
  for (Datagram datagram;;) {
    Envelope envelope;
    std::array<iovec, 2> parts{{{&envelope, sizeof envelope}, {datagram.data(), datagram.size()}}};
    msghdr wrapped{.msg_iov = parts.data(), .msg_iovlen = parts.size()};
    const ssize_t size = ::recvmsg(carrier.get(), &wrapped, MSG_DONTWAIT);
    if (size < static_cast<ssize_t>(sizeof envelope)) return size < 0 && errno == EAGAIN;
    parts[1].iov_len = static_cast<std::size_t>(size) - sizeof envelope;

    // It must come from whichever server the client thinks that it asked.
    ControlSpace control;
    const cmsghdr from{CMSG_LEN(sizeof envelope.asked), IPPROTO_IP, IP_PKTINFO};
    std::memcpy(control.bytes.data(), &from, sizeof from);
    std::memcpy(&control.bytes.at(CMSG_LEN(0)), &envelope.asked, sizeof envelope.asked);
    const msghdr packet = packet_for(envelope, parts[1], control);
    ::sendmsg(socket.get(), &packet, 0);
  }
}

short events_at(int descriptor, short wanted) {
  pollfd state{descriptor, wanted, 0};
  ::poll(&state, 1, 0);
  return state.revents;
}

}  // namespace

Flow::State Flow::advance(const Fd& source, const Fd& sink) {
  std::array<char, std::size_t{64} * 1024> chunk;
  while (state_ == State::waiting) {
    std::string_view bytes = unsent_;
    if (bytes.empty()) {
      const ssize_t size = ::recv(source.get(), chunk.data(), chunk.size(), MSG_DONTWAIT);
      if (size < 0 && errno == EAGAIN) break;
      if (size <= 0) return state_ = size == 0 ? State::drained : State::source_broke;
      bytes = {chunk.data(), static_cast<std::size_t>(size)};
    }
    const ssize_t sent =
        ::send(sink.get(), bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent < 0 && errno != EAGAIN) return state_ = State::sink_broke;
    unsent_ = std::string(bytes.substr(sent < 0 ? 0 : static_cast<std::size_t>(sent)));
    if (sent < 0) break;
  }
  return state_;
}

void Flow::end(const Fd& sink) {
  if (!std::exchange(ended_, true)) ::shutdown(sink.get(), SHUT_WR);
}

bool carry_datagrams(const Fd& socket, const Fd& carrier) {
  carry_questions(socket, carrier);
  return carry_replies(carrier, socket);
}

ssize_t receive_with_descriptor(int socket, iovec bytes, Fd& descriptor) {
  ControlSpace control;
  msghdr packet{.msg_iov = &bytes,
                .msg_iovlen = 1,
                .msg_control = control.bytes.data(),
                .msg_controllen = control.bytes.size()};
  const ssize_t size = ::recvmsg(socket, &packet, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
  const cmsghdr* rights = size > 0 ? CMSG_FIRSTHDR(&packet) : nullptr;
  if (rights != nullptr && rights->cmsg_type == SCM_RIGHTS) {
    int number = -1;
    std::memcpy(&number, CMSG_DATA(rights), sizeof number);
    descriptor.reset(number);
  }
  return size;
}

std::optional<int> connection_outcome(const Fd& socket) {
  if (events_at(socket.get(), POLLOUT) == 0) return std::nullopt;
  int failure = 0;
  socklen_t size = sizeof failure;
  return ::getsockopt(socket.get(), SOL_SOCKET, SO_ERROR, &failure, &size) == 0 ? failure : errno;
}

bool has_input(int descriptor) { return (events_at(descriptor, POLLIN) & POLLIN) != 0; }

bool has_hung_up(const Fd& socket) { return (events_at(socket.get(), 0) & POLLHUP) != 0; }

}  // namespace egret::sandbox::docker
