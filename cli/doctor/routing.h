// What the kernel says of this network namespace. Reading it sends no packet.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/address.h"
#include "base/result.h"

namespace egret::cli {

struct InterfaceAddress {
  std::string interface;
  IpAddress address;
  unsigned prefix_bits = 0;
};

// A route that sends packets somewhere: not one that drops them, or delivers them here.
struct KernelRoute {
  std::string interface;  // Empty if the route has several next hops, or names one by its id.
  IpAddress destination;
  unsigned prefix_bits = 0;
  std::optional<IpAddress> next_hop;
};

struct Routing {
  std::vector<InterfaceAddress> addresses;  // Of the interfaces that are up, less loopback.
  std::vector<KernelRoute> routes;          // IPv4 and IPv6, from every table.
};

Result<Routing> read_routing();

}  // namespace egret::cli
