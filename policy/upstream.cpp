#include "policy/upstream.h"

#include <algorithm>

#include "base/text.h"
#include "policy/special_addresses.h"

namespace egret::policy {
namespace {

struct HostAndPort {
  Host host;
  std::uint16_t port = 0;
};

// `HOST[:PORT]`, also when it is typed as a URL.
std::optional<HostAndPort> parse_host_and_port(std::string_view text) {
  text = trim(text);
  for (const std::string_view scheme : {"https://", "http://"}) {
    if (istarts_with(text, scheme)) text.remove_prefix(scheme.size());
  }
  if (text.ends_with('/')) text.remove_suffix(1);
  if (const auto address = IpAddress::parse(text)) return HostAndPort{Host(*address)};
  const auto parts = AuthorityText::split(text);
  if (!parts) return std::nullopt;
  const auto host = Host::parse_typed(parts->host);
  if (!host) return std::nullopt;
  return HostAndPort{*host, parts->port.value_or(0)};
}

std::optional<IpAddress> address_without_dns(const Host& host) {
  return host.is_loopback() && !host.address() ? IpAddress::loopback() : host.address();
}

Status read_mapping(const config::Entry& entry, Upstream& upstream) {
  const auto from = parse_host_and_port(entry.name);
  if (!from) return entry.key.error("write NAME or NAME:PORT here, with no wildcard and no path");

  EGRET_ASSIGN(const std::string target, entry.value.text());
  const auto to = parse_host_and_port(target);
  // A bare number is a port whose address was left out, though a resolver would take it for one.
  const bool has_address = to && !parse_number<unsigned>(trim(target));
  const auto address = has_address ? address_without_dns(to->host) : std::nullopt;
  if (!address) {
    return entry.value.error(R"(write an address and a port, like 127.0.0.1:8443 or "[::1]:8443")");
  }
  if (!upstream.hosts[from->host.text()].emplace(from->port, Endpoint{*address, to->port}).second) {
    return entry.key.error(
        fmt::format(R"(duplicate key: "{}" is mapped above; remove one)", from->host.text()));
  }
  return {};
}

}  // namespace

Result<Upstream> Upstream::read(const config::Node& node) {
  EGRET_TRY(node.expect_keys({"ca_file", "hosts", "allow_cidrs", "proxy"}));
  Upstream upstream;
  EGRET_ASSIGN(upstream.proxies, Proxies::read(node["proxy"]));
  if (node["ca_file"].present()) {
    EGRET_ASSIGN(upstream.ca_file, node["ca_file"].path());
    upstream.ca_file_position = node["ca_file"].position();
  }
  EGRET_ASSIGN(const auto mappings, node["hosts"].entries());
  for (const auto& mapping : mappings) EGRET_TRY(read_mapping(mapping, upstream));

  EGRET_ASSIGN(const auto ranges, node["allow_cidrs"].items());
  for (const auto& item : ranges) {
    EGRET_ASSIGN(const std::string text, item.text());
    const auto range = Cidr::parse(trim(text));
    if (!range) return item.error(range.error().message);
    upstream.allow_cidrs.push_back(*range);
  }
  return upstream;
}

std::optional<Endpoint> Upstream::mapped(const Destination& destination) const {
  const auto ports = hosts.find(destination.host.text());
  if (ports == hosts.end()) return std::nullopt;
  auto found = ports->second.find(destination.port);
  if (found == ports->second.end()) found = ports->second.find(0);
  if (found == ports->second.end()) return std::nullopt;
  const auto& [address, port] = found->second;
  return Endpoint{address, port == 0 ? destination.port : port};
}

bool Upstream::permits(const IpAddress& address) const {
  return !is_special_address(address) ||
         std::any_of(allow_cidrs.begin(), allow_cidrs.end(),
                     [&](const Cidr& range) { return range.contains(address); });
}

bool Upstream::permits(const IpAddress& address, const Destination& destination) const {
  return permits(address) || std::ranges::count(mirrors, destination) > 0;
}

bool Upstream::refuses_as_typed(const Destination& destination) const {
  const auto address = address_without_dns(destination.host);
  return address && !permits(*address, destination) && !mapped(destination);
}

}  // namespace egret::policy
