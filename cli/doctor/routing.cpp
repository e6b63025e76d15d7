#include "cli/doctor/routing.h"

#include <ifaddrs.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <array>
#include <bit>
#include <cstring>

#include "base/fd.h"
#include "base/handle.h"

namespace egret::cli {
namespace {

using NetlinkBytes = std::span<const std::uint8_t>;

// The structure at the start of `bytes`, with zeros for any part that is missing.
template <typename Struct>
Struct struct_at(NetlinkBytes bytes) {
  Struct value{};
  std::memcpy(&value, bytes.data(), std::min(sizeof value, bytes.size()));
  return value;
}

NetlinkBytes after_padded(NetlinkBytes bytes, std::size_t size) {
  return bytes.subspan(std::min<std::size_t>(NLMSG_ALIGN(size), bytes.size()));
}

std::optional<IpAddress> address_in(NetlinkBytes bytes) {
  if (bytes.size() != sizeof(in_addr) && bytes.size() != sizeof(in6_addr)) return std::nullopt;
  return IpAddress::from_bytes(bytes);
}

NetlinkBytes address_bytes(const sockaddr* address, sa_family_t family) {
  const auto* start = reinterpret_cast<const std::uint8_t*>(address);
  if (family == AF_INET) return {start + offsetof(sockaddr_in, sin_addr), sizeof(in_addr)};
  return {start + offsetof(sockaddr_in6, sin6_addr), sizeof(in6_addr)};
}

Result<std::vector<InterfaceAddress>> read_interface_addresses() {
  ifaddrs* first = nullptr;
  if (::getifaddrs(&first) != 0) return system_error("cannot list the network interfaces");
  const Handle<ifaddrs, ::freeifaddrs> owner(first);
  std::vector<InterfaceAddress> found;
  for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
    if ((entry->ifa_flags & (IFF_UP | IFF_LOOPBACK)) != IFF_UP) continue;
    if (entry->ifa_addr == nullptr || entry->ifa_netmask == nullptr) continue;
    const sa_family_t family = entry->ifa_addr->sa_family;
    if (family != AF_INET && family != AF_INET6) continue;
    InterfaceAddress& own = found.emplace_back();
    own.interface = entry->ifa_name;
    own.address = IpAddress::from_bytes(address_bytes(entry->ifa_addr, family));
    for (const std::uint8_t byte : address_bytes(entry->ifa_netmask, family)) {
      own.prefix_bits += static_cast<unsigned>(std::popcount(byte));
    }
  }
  return found;
}

std::string interface_name(unsigned index) {
  std::array<char, IF_NAMESIZE> name{};
  return ::if_indextoname(index, name.data()) != nullptr ? name.data() : "";
}

std::optional<KernelRoute> parse_kernel_route(NetlinkBytes message) {
  const auto head = struct_at<rtmsg>(message);
  if (head.rtm_type != RTN_UNICAST) return std::nullopt;
  if (head.rtm_family != AF_INET && head.rtm_family != AF_INET6) return std::nullopt;
  KernelRoute route{.destination = head.rtm_family == AF_INET ? IpAddress::v4(0) : IpAddress(),
                    .prefix_bits = head.rtm_dst_len};
  for (auto rest = after_padded(message, sizeof head); !rest.empty();) {
    const auto field = struct_at<rtattr>(rest);
    if (field.rta_len < sizeof field || field.rta_len > rest.size()) break;
    const NetlinkBytes value = rest.first(field.rta_len).subspan(sizeof field);
    if (field.rta_type == RTA_OIF) route.interface = interface_name(struct_at<unsigned>(value));
    if (field.rta_type == RTA_DST) route.destination = address_in(value).value_or(IpAddress());
    if (field.rta_type == RTA_GATEWAY) route.next_hop = address_in(value);
    if (field.rta_type == RTA_VIA && value.size() > sizeof(sa_family_t)) {
      route.next_hop = address_in(value.subspan(sizeof(sa_family_t)));  // Of the other family.
    }
    rest = after_padded(rest, field.rta_len);
  }
  return route;
}

// /proc/net/route would leave out every table but the main one.
Result<std::vector<KernelRoute>> read_kernel_routes() {
  constexpr std::string_view failed = "cannot list the routes";
  const struct {
    nlmsghdr head;
    rtmsg all;
  } request{{.nlmsg_len = sizeof request,
             .nlmsg_type = RTM_GETROUTE,
             .nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP},
            {}};
  const Fd kernel(::socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE));
  if (!kernel || ::send(kernel.get(), &request, sizeof request, 0) < 0) {
    return errno_error(errno, failed);
  }
  std::vector<KernelRoute> routes;
  std::vector<std::uint8_t> buffer(std::size_t{64} * 1024);  // Twice the kernel's largest reply.
  for (;;) {
    const ssize_t size = ::recv(kernel.get(), buffer.data(), buffer.size(), 0);
    if (size <= 0) return errno_error(size < 0 ? errno : EBADMSG, failed);
    for (NetlinkBytes rest(buffer.data(), static_cast<std::size_t>(size)); !rest.empty();) {
      const auto head = struct_at<nlmsghdr>(rest);
      if (head.nlmsg_len < sizeof head || head.nlmsg_len > rest.size()) {
        return errno_error(EBADMSG, failed);
      }
      const NetlinkBytes message = rest.first(head.nlmsg_len).subspan(sizeof head);
      if (head.nlmsg_type == NLMSG_DONE || head.nlmsg_type == NLMSG_ERROR) {
        if (const int code = struct_at<int>(message); code != 0) return errno_error(-code, failed);
        return routes;
      }
      if (auto route = parse_kernel_route(message)) routes.push_back(std::move(*route));
      rest = after_padded(rest, head.nlmsg_len);
    }
  }
}

}  // namespace

Result<Routing> read_routing() {
  Routing routing;
  EGRET_ASSIGN(routing.addresses, read_interface_addresses());
  EGRET_ASSIGN(routing.routes, read_kernel_routes());
  return routing;
}

}  // namespace egret::cli
