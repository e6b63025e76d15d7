#include "cli/doctor/route_check.h"

#include <algorithm>

#include "base/text.h"

namespace egret::cli {
namespace {

constexpr std::string_view inside_interface_prefix = "egret";

std::string prefix_text(const IpAddress& address, unsigned bits) {
  return fmt::format("{}/{}", address.text(), bits);
}

bool is_on_network(const KernelRoute& route, const InterfaceAddress& own) {
  const auto network = Cidr::parse(prefix_text(own.address, own.prefix_bits));
  return own.interface == route.interface && route.prefix_bits >= own.prefix_bits && network &&
         network->contains(route.destination);
}

// With no next hop a route can still lead away, into a tunnel or to a neighbour that answers for
// every address. So it must also lie within a network of the interface's own.
bool leads_away(const KernelRoute& route, const Routing& routing) {
  if (route.interface == "lo") return false;
  if (route.next_hop || route.prefix_bits == 0) return true;
  // IPv6 gives every interface this route, before it has an address.
  const InterfaceAddress link_local{route.interface, *IpAddress::parse("fe80::"), 64};
  return !is_on_network(route, link_local) &&
         std::ranges::none_of(routing.addresses,
                              [&](const auto& own) { return is_on_network(route, own); });
}

bool may_be_dead_end(const KernelRoute& route) {
  return route.prefix_bits == 0 && route.next_hop &&
         route.interface.starts_with(inside_interface_prefix);
}

std::string describe_routes(const std::vector<KernelRoute>& routes) {
  std::vector<std::string> texts;
  for (const KernelRoute& route : routes) {
    std::string& text = texts.emplace_back(
        route.prefix_bits == 0 ? "default" : prefix_text(route.destination, route.prefix_bits));
    if (route.next_hop) text += " via " + route.next_hop->text();
    if (!route.interface.empty()) text += " on " + printable(route.interface);
  }
  return fmt::to_string(fmt::join(texts, ", "));
}

std::string describe_networks(const std::vector<InterfaceAddress>& addresses) {
  if (addresses.empty()) return "there is only loopback";
  std::vector<std::string> texts;
  texts.reserve(addresses.size());
  for (const InterfaceAddress& own : addresses) {
    texts.push_back(fmt::format("{} on {}", prefix_text(own.address, own.prefix_bits),
                                printable(own.interface)));
  }
  return fmt::format("only the neighbours of {} are in reach", fmt::join(texts, ", "));
}

}  // namespace

sandbox::Check check_routes(const Routing& routing) {
  using Outcome = sandbox::Check::Outcome;
  std::vector<KernelRoute> ways_out;
  std::vector<KernelRoute> doubtful;
  for (const KernelRoute& route : routing.routes) {
    if (leads_away(route, routing)) (may_be_dead_end(route) ? doubtful : ways_out).push_back(route);
  }
  if (!ways_out.empty()) {
    return {"routes", Outcome::failed,
            fmt::format("there is a route around the gateway: {}\n"
                        "Attach an agent's container only to networks with `internal: true`.\n"
                        "Docker before 25 shows a default route on those too, and blocks it.",
                        describe_routes(ways_out))};
  }
  if (!doubtful.empty()) {
    return {"routes", Outcome::warning,
            fmt::format("no route around the gateway, unless this one is open: {}\n"
                        "Docker before 25 adds it to an internal network, and blocks it.\n"
                        "On the host, `docker network inspect -f {{{{.Internal}}}} NETWORK` must "
                        "print true.",
                        describe_routes(doubtful))};
  }
  return {"routes", Outcome::ok,
          "no route around the gateway: " + describe_networks(routing.addresses)};
}

}  // namespace egret::cli
