#include "proxy/server/refusal_watch.h"

#include <linux/filter.h>
#include <netinet/in.h>
#include <netinet/ip.h>
#include <netinet/ip_icmp.h>
#include <netinet/tcp.h>
#include <netinet/udp.h>

#include <array>
#include <cstring>

namespace egret::proxy {
namespace {

constexpr std::uint32_t packet_prefix_size = 160;

// Takes a header off the front of `packet`.
template <typename Header>
std::optional<Header> take_header(std::string_view& packet) {
  Header header{};
  if (packet.size() < sizeof header) return std::nullopt;
  std::memcpy(&header, packet.data(), sizeof header);
  std::size_t size = sizeof header;
  if constexpr (std::is_same_v<Header, iphdr>) size = std::size_t{header.ihl} * 4;
  packet.remove_prefix(std::min(size, packet.size()));
  return header;
}

Endpoint from_wire(std::uint32_t address, std::uint16_t port) {
  return {IpAddress::v4(ntohl(address)), ntohs(port)};
}

// The kernel then keeps all other TCP traffic from waking the gateway.
bool keep_only_resets(const Fd& socket) {
  constexpr std::uint32_t flags_offset = 13;
  std::array<sock_filter, 5> program{{
      {BPF_LDX | BPF_B | BPF_MSH, 0, 0, 0},  // The IP header's size.
      {BPF_LD | BPF_B | BPF_IND, 0, 0, flags_offset},
      {BPF_JMP | BPF_JEQ | BPF_K, 0, 1, TH_RST | TH_ACK},
      {BPF_RET | BPF_K, 0, 0, packet_prefix_size},
      {BPF_RET | BPF_K, 0, 0, 0},
  }};
  const sock_fprog filter{program.size(), program.data()};
  return ::setsockopt(socket.get(), SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof filter) == 0;
}

}  // namespace

std::optional<Refusal> refusal_in(std::string_view packet) {
  const auto ip = take_header<iphdr>(packet);
  if (!ip) return std::nullopt;
  if (ip->protocol == IPPROTO_TCP) {
    // Only the answer to a SYN has the sequence number zero.
    const auto tcp = take_header<tcphdr>(packet);
    if (!tcp || tcp->th_flags != (TH_RST | TH_ACK) || tcp->th_seq != 0) return std::nullopt;
    return Refusal{"tcp", from_wire(ip->daddr, tcp->th_dport), from_wire(ip->saddr, tcp->th_sport)};
  }
  const auto icmp = take_header<icmphdr>(packet);
  if (!icmp || icmp->type != ICMP_DEST_UNREACH || icmp->code != ICMP_PORT_UNREACH)
    return std::nullopt;
  const auto quoted = take_header<iphdr>(packet);
  const auto udp = take_header<udphdr>(packet);
  if (!quoted || !udp || quoted->protocol != IPPROTO_UDP) return std::nullopt;
  return Refusal{"udp", from_wire(quoted->saddr, udp->uh_sport),
                 from_wire(quoted->daddr, udp->uh_dport)};
}

Result<std::unique_ptr<RefusalWatch>> RefusalWatch::open(const net::Network& network, int protocol,
                                                         Observer observe) {
  EGRET_ASSIGN(Fd socket, network(AF_INET, SOCK_RAW, protocol));
  if (protocol == IPPROTO_TCP && !keep_only_resets(socket)) {
    return system_error("cannot watch for refused connections");
  }
  net::set_option(socket, SOL_SOCKET, SO_RCVBUF, 4 << 20);  // The kernel grants what it may.
  return std::make_unique<RefusalWatch>(std::move(socket), std::move(observe));
}

net::Task<> RefusalWatch::run() {
  for (;;) {
    watch_.pause();
    co_await watch_.readable();
    read_pending();
  }
}

void RefusalWatch::read_pending() {
  constexpr int max_packets_in_a_row = 1024;
  std::array<char, packet_prefix_size> packet{};
  for (int count = 0; count < max_packets_in_a_row; ++count) {
    const ssize_t size = ::recv(socket_.get(), packet.data(), packet.size(), 0);
    if (size < 0) return;
    if (const auto refusal = refusal_in({packet.data(), static_cast<std::size_t>(size)})) {
      observe_(*refusal);
    }
  }
}

}  // namespace egret::proxy
