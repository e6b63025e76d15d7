#include "sandbox-launcher/process/channel.h"

#include <sys/socket.h>

#include <array>
#include <cstring>
#include <tuple>

namespace egret::sandbox {
namespace {

constexpr std::size_t max_text_bytes = 8192;
constexpr std::size_t max_descriptors = 3;

struct MessageHead {
  Say what = Say::closed;
  int number = 0;
};

struct alignas(cmsghdr) DescriptorSpace {
  std::array<char, CMSG_SPACE(max_descriptors * sizeof(int))> bytes{};
};

std::vector<Fd> take_descriptors(msghdr& packet) {
  std::vector<Fd> descriptors;
  const cmsghdr* rights = CMSG_FIRSTHDR(&packet);
  if (rights == nullptr || rights->cmsg_type != SCM_RIGHTS) return descriptors;
  for (std::size_t at = 0; CMSG_LEN(at) < rights->cmsg_len; at += sizeof(int)) {
    int number = -1;
    std::memcpy(&number, CMSG_DATA(rights) + at, sizeof number);
    descriptors.emplace_back(number);
  }
  return descriptors;
}

}  // namespace

Result<std::pair<Channel, Channel>> Channel::make_pair() {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return system_error("cannot make a channel to the sandbox");
  }
  return std::pair(Channel(Fd(ends[0])), Channel(Fd(ends[1])));
}

Status Channel::send(Say what, int number, std::string_view text,
                     const std::vector<int>& descriptors) const {
  MessageHead head{what, number};
  std::string body(text.substr(0, max_text_bytes));
  std::array<iovec, 2> parts{{{&head, sizeof head}, {body.data(), body.size()}}};
  msghdr packet{.msg_iov = parts.data(), .msg_iovlen = parts.size()};

  DescriptorSpace space;
  if (descriptors.size() > max_descriptors) return error("too many descriptors for one message");
  if (!descriptors.empty()) {
    const std::size_t size = descriptors.size() * sizeof(int);
    packet.msg_control = space.bytes.data();
    packet.msg_controllen = CMSG_SPACE(size);
    cmsghdr* rights = CMSG_FIRSTHDR(&packet);
    rights->cmsg_len = CMSG_LEN(size);
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    std::memcpy(CMSG_DATA(rights), descriptors.data(), size);
  }
  while (::sendmsg(fd(), &packet, MSG_NOSIGNAL) < 0) {
    if (errno != EINTR) return system_error("cannot reach the sandbox");
  }
  return {};
}

void Channel::send_failure(const Error& failure) const {
  std::ignore = send(Say::failed, failure.code, failure.message);
}

Result<Message> Channel::receive() const {
  MessageHead head;
  std::string text(max_text_bytes, '\0');
  std::array<iovec, 2> parts{{{&head, sizeof head}, {text.data(), text.size()}}};
  DescriptorSpace space;
  msghdr packet{.msg_iov = parts.data(),
                .msg_iovlen = parts.size(),
                .msg_control = space.bytes.data(),
                .msg_controllen = space.bytes.size()};
  ssize_t size = 0;
  while ((size = ::recvmsg(fd(), &packet, MSG_CMSG_CLOEXEC)) < 0) {
    // A reset is reported once, ahead of the last messages that the other end sent.
    if (errno != EINTR && errno != ECONNRESET) return system_error("cannot hear the sandbox");
  }
  if (static_cast<std::size_t>(size) < sizeof head) return Message{};

  text.resize(static_cast<std::size_t>(size) - sizeof head);
  Message message{head.what, head.number, std::move(text), take_descriptors(packet)};
  if ((packet.msg_flags & MSG_CTRUNC) != 0) return errno_error(EMFILE, "cannot hear the sandbox");
  if (message.what == Say::failed) return Error{message.text, message.number};
  return message;
}

Result<Message> Channel::expect(Say what, std::size_t descriptors) const {
  EGRET_ASSIGN(Message message, receive());
  if (message.what != what || message.descriptors.size() != descriptors) {
    return error("the sandbox ended unexpectedly");
  }
  return message;
}

Status Channel::hand_out_socket() const {
  EGRET_ASSIGN(const Message request, expect(Say::socket));
  EGRET_ASSIGN(const auto arguments, request.value<SocketArguments>());
  const auto [domain, type, protocol] = arguments;
  const Fd socket(::socket(domain, type | SOCK_NONBLOCK | SOCK_CLOEXEC, protocol));
  const Status sent = socket ? send(Say::ready, 0, {}, {socket.get()})
                             : system_error("cannot open a socket in the sandbox");
  if (!sent) send_failure(sent.error());
  return {};
}

}  // namespace egret::sandbox
