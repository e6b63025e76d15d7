#include "sandbox-launcher/netns/network.h"

#include <linux/rtnetlink.h>
#include <net/if.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include "base/fd.h"
#include "sandbox-launcher/plan.h"

namespace egret::sandbox::netns {
namespace {

constexpr int loopback_index = 1;  // In every network namespace.

struct NumberAttribute {
  rtattr head;
  std::uint32_t value;
};

NumberAttribute number_attribute(std::uint16_t type, std::uint32_t value) {
  return {{sizeof(NumberAttribute), type}, value};
}

template <typename Body>
Status ask_routing(const Fd& socket, std::uint16_t type, int flags, const Body& body,
                   NumberAttribute attribute, std::string_view what) {
  struct {
    nlmsghdr head;
    Body body;
    NumberAttribute attribute;
  } request{{}, body, attribute};
  request.head.nlmsg_len = sizeof request;
  request.head.nlmsg_type = type;
  request.head.nlmsg_flags = static_cast<std::uint16_t>(NLM_F_REQUEST | NLM_F_ACK | flags);

  struct {
    nlmsghdr head;
    nlmsgerr verdict;
  } answer{};
  if (::send(socket.get(), &request, sizeof request, 0) < 0 ||
      ::recv(socket.get(), &answer, sizeof answer, 0) < 0) {
    return system_error("cannot {}", what);
  }
  const int code = answer.head.nlmsg_type == NLMSG_ERROR ? -answer.verdict.error : EPROTO;
  if (code != 0) return errno_error(code, fmt::format("cannot {}", what));
  return {};
}

Status add_address(const Fd& socket, std::uint32_t number, std::uint8_t prefix) {
  const ifaddrmsg address{
      .ifa_family = AF_INET, .ifa_prefixlen = prefix, .ifa_index = loopback_index};
  return ask_routing(socket, RTM_NEWADDR, NLM_F_CREATE, address,
                     number_attribute(IFA_LOCAL, htonl(number)), "give the sandbox its address");
}

}  // namespace

Status set_up_network(Backend backend) {
  const Fd socket(::socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE));
  if (!socket) return system_error("cannot set up the sandbox's network");

  // gVisor takes no routes, but all of an address's network on its loopback is local.
  if (backend == Backend::gvisor) {
    EGRET_TRY(add_address(socket, own_address, 1));
    return add_address(socket, 0x00000001, 1);
  }

  const ifinfomsg link{.ifi_index = loopback_index, .ifi_flags = IFF_UP, .ifi_change = IFF_UP};
  EGRET_TRY(ask_routing(socket, RTM_NEWLINK, 0, link, number_attribute(IFLA_GROUP, 0),
                        "bring the sandbox's loopback up"));

  // With only 127.0.0.1, getaddrinfo(AI_ADDRCONFIG) would take the machine to be offline.
  EGRET_TRY(add_address(socket, own_address, 32));

  const rtmsg route{.rtm_family = AF_INET,
                    .rtm_table = RT_TABLE_LOCAL,
                    .rtm_protocol = RTPROT_STATIC,
                    .rtm_scope = RT_SCOPE_HOST,
                    .rtm_type = RTN_LOCAL};
  return ask_routing(socket, RTM_NEWROUTE, NLM_F_CREATE, route,
                     number_attribute(RTA_OIF, loopback_index), "give the sandbox its route");
}

}  // namespace egret::sandbox::netns
