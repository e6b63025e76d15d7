#include "proxy/server/dns_stub.h"

#include <netinet/in.h>

#include <array>

#include "net/read_buffer.h"
#include "net/relay_protocol.h"
#include "net/socket_address.h"
#include "proxy/limits.h"
#include "proxy/server/dns_message.h"

namespace egret::proxy {

std::optional<std::string> DnsStub::reply_to(std::string_view message) {
  const auto question = DnsQuestion::parse(message);
  if (!question) return std::nullopt;
  const auto name = Host::parse(question->name);
  const bool usable = name && !name->address();

  // A name is recorded when it is first asked about, whatever the type.
  if (!usable || !names_.knows(*name)) {
    const std::string type = question->type_name();
    journal_.record_look_up(question->name, type);
  }
  if (!usable) return question->no_such_name();

  const IpAddress address = names_.address_for(*name);
  if (question->type != DnsQuestion::type_a) return question->answer(std::nullopt);
  if (name->is_loopback()) return question->answer(IpAddress::loopback());
  return question->answer(place_(*name, address));
}

net::Task<> DnsStub::serve_datagrams(Fd socket) {
  // A reply must come from whichever server the client thinks that it asked. Sending back the
  // packet information that came with the query sees to that.
  net::set_option(socket, IPPROTO_IP, IP_PKTINFO, 1);
  net::Watch watch(socket.get());
  std::array<char, 1500> query{};
  std::array<std::uint64_t, 8> packet_information{};
  for (;;) {
    watch.pause();
    co_await watch.readable();
    net::SocketAddress client;
    iovec bytes{query.data(), query.size()};
    msghdr message{.msg_name = client.get(),
                   .msg_namelen = client.size,
                   .msg_iov = &bytes,
                   .msg_iovlen = 1,
                   .msg_control = packet_information.data(),
                   .msg_controllen = sizeof packet_information};
    const ssize_t size = ::recvmsg(socket.get(), &message, 0);
    if (size < 0) continue;
    if (auto reply = reply_to({query.data(), static_cast<std::size_t>(size)})) {
      bytes = {reply->data(), reply->size()};
      ::sendmsg(socket.get(), &message, 0);
    }
  }
}

net::Task<> DnsStub::serve_relayed_datagrams(Fd carrier) {
  constexpr std::size_t envelope_size = sizeof(net::relay::Envelope);
  net::Watch watch(carrier.get());
  std::array<char, envelope_size + 1500> bytes{};
  for (;;) {
    watch.pause();
    co_await watch.readable();
    const ssize_t size = ::recv(carrier.get(), bytes.data(), bytes.size(), 0);
    if (size < 0 && errno == EAGAIN) continue;
    if (size < static_cast<ssize_t>(envelope_size)) co_return;
    const std::string_view message(bytes.data(), static_cast<std::size_t>(size));
    if (auto reply = reply_to(message.substr(envelope_size))) {
      reply->insert(0, message.substr(0, envelope_size));
      ::send(carrier.get(), reply->data(), reply->size(), MSG_NOSIGNAL);
    }
  }
}

net::Task<> DnsStub::serve_stream(net::Socket socket) {
  net::ReadBuffer input;
  for (;;) {
    const std::string_view text = input.text();
    const auto octet = [text](std::size_t at) { return static_cast<unsigned char>(text[at]); };
    const std::size_t size = text.size() < 2 ? 0 : std::size_t{octet(0)} << 8 | octet(1);
    if (text.size() < 2 + size) {
      const bool in_time = co_await socket.readable().or_for(limits::request_head_time);
      const auto received = input.fill(socket);
      if (!in_time || !received || received->ended) co_return;
      continue;
    }
    auto reply = reply_to(text.substr(2, size));
    if (!reply) co_return;
    input.consume(2 + size);
    const std::array prefix{static_cast<char>(reply->size() >> 8),
                            static_cast<char>(reply->size())};
    reply->insert(0, prefix.data(), prefix.size());
    const Status written = co_await net::write_all(socket, *reply);
    if (!written) co_return;
  }
}

}  // namespace egret::proxy
