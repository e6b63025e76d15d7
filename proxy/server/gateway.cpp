#include "proxy/server/gateway.h"

#include <netinet/in.h>

#include "net/dialler.h"
#include "proxy/codec/splice.h"
#include "proxy/limits.h"
#include "sandbox-launcher/plan.h"

namespace egret::proxy {

Gateway::Gateway(const GatewayParts& parts)
    : parts_(parts),

      relay_(parts.relay),
      commons_(parts.log, budgets_, limits::connections_per_loop(1), parts.authority),
      desk_(commons_, parts.agent),
      own_loopback_([this](std::span<const Endpoint> addresses) {
        return relay_ ? relay_->dial(addresses) : net::dial(parts_.inside, addresses);
      }),
      reception_([this](auto&&...) { return &desk_; }, desk_.memory(), commons_.closing,
                 Reception::Sandbox{names_, own_loopback_}),
      dns_(names_, desk_.journal(), [this](const Host& name, const IpAddress& address) {
        listen_at_named_ports(name, address);
        return address;
      }) {}

Status Gateway::listen() {
  const IpAddress everywhere = IpAddress::v4(INADDR_ANY);
  const IpAddress loopback = IpAddress::loopback();
  EGRET_TRY(open_door(Door::proxy, {loopback, sandbox::proxy_port}));
  for (const std::uint16_t port : parts_.host_ports)
    EGRET_TRY(open_door(Door::captured, {loopback, port}));
  for (const std::uint16_t port : parts_.published_ports) {
    const Status opened = open_door(Door::published, {loopback, port});
    if (!opened) return error("sandbox.publish: {}", opened.error().message);
  }
  for (const std::uint16_t port : sandbox::captured_ports) {
    EGRET_TRY(open_door(Door::captured, {everywhere, port}));
  }
  EGRET_TRY(serve_names());
  if (!relay_) EGRET_TRY(watch_refusals());  // gVisor gives out no raw sockets.
  listen_for_rules();
  return {};
}

Status Gateway::serve_names() {
  const Endpoint place{IpAddress::v4(INADDR_ANY), sandbox::dns_port};
  EGRET_TRY(open_door(Door::dns, place));
  EGRET_ASSIGN(Fd datagrams, relay_ ? relay_->bind_datagrams(place)
                                    : net::bind_socket(parts_.inside, SOCK_DGRAM, place));
  listeners_.spawn(relay_ ? dns_.serve_relayed_datagrams(std::move(datagrams))
                          : dns_.serve_datagrams(std::move(datagrams)));
  return {};
}

Status Gateway::watch_refusals() {
  const auto observe = [this](const Refusal& refusal) { record_refusal(refusal); };
  for (const int protocol : {IPPROTO_TCP, IPPROTO_ICMP}) {
    EGRET_ASSIGN(auto watch, RefusalWatch::open(parts_.inside, protocol, observe));
    listeners_.spawn(refusal_watches_.emplace_back(std::move(watch))->run());
  }
  return {};
}

void Gateway::adopt(std::shared_ptr<const Agent> agent) {
  desk_.pipeline().adopt(std::move(agent));
  listen_for_rules();
}

// No DNS query announces the use of an address, or of a name that a client has resolved before.
void Gateway::listen_for_rules() {
  for (const Host& name : names_.names()) listen_at_named_ports(name, names_.address_for(name));
  const policy::Policy& policy = desk_.pipeline().policy();
  for (const policy::RuleSet* rules : {&policy.allow, &policy.ask}) {
    for (const policy::Rule& rule : rules->rules()) {
      const auto& host = rule.host().exact();
      if (host && host->address() && host->address()->is_v4() && !host->is_loopback()) {
        listen_at_named_ports(*host, *host->address());
      }
    }
  }
}

Status Gateway::open_door(Door door, const Endpoint& address) {
  if (relay_ && door != Door::published) {
    EGRET_ASSIGN(net::Relay::Listener listener, relay_->listen(address));
    listeners_.spawn(admit_clients(door, std::move(listener)));
    return {};
  }
  const net::Network network = door == Door::published ? net::host_network : parts_.inside;
  EGRET_ASSIGN(net::Listener listener, net::Listener::open(network, address));
  listeners_.spawn(admit_clients(door, std::move(listener)));
  return {};
}

// The listener has the name's address alone, so that loopback's port stays free for the agent.
void Gateway::listen_at_named_ports(const Host& host, const IpAddress& address) {
  for (const std::uint16_t port : desk_.pipeline().policy().ports_for(host)) {
    const Endpoint place{address, port};
    if (sandbox::is_captured_port(port) || named_ports_.contains(place)) continue;
    // Without a listener the port is refused, and that is recorded.
    if (named_ports_.size() < limits::named_port_listeners && open_door(Door::captured, place)) {
      named_ports_.insert(place);
    }
  }
}

template <typename Listener>
net::Task<> Gateway::admit_clients(Door door, Listener listener) {
  for (;;) {
    net::Socket socket = co_await listener.accept();
    auto seat = desk_.seat();
    if (seat) {
      socket.keep(std::move(*seat));
      connections_.spawn(serve(door, std::move(socket)));
      continue;
    }
    const Endpoint dialled = socket.local();
    desk_.journal().record_refused(
        {socket.peer().text(), "tcp", names_.host_at(dialled.address), dialled.port}, seat.error());
    socket.abort();
  }
}

net::Task<> Gateway::serve(Door door, net::Socket socket) {
  if (door == Door::proxy) return reception_.serve(std::move(socket));
  if (door == Door::dns) return dns_.serve_stream(std::move(socket));
  if (door == Door::published) return serve_visitor(std::move(socket));
  return serve_captured(std::move(socket));
}

// The client believes that it has reached the origin.
net::Task<> Gateway::serve_captured(net::Socket socket) {
  const Endpoint dialled = socket.local();
  Entry entry{socket.peer().text(),
              Destination{Scheme::https, names_.host_at(dialled.address), dialled.port}};
  co_await desk_.carry(socket, entry, Opening::none);
}

// Someone on the host has come to a published port.
net::Task<> Gateway::serve_visitor(net::Socket socket) {
  const Destination inside{Scheme::http, *Host::parse("localhost"), socket.local().port};
  const std::string client = socket.peer().text();
  desk_.journal().record(
      "publish", {{"port", std::int64_t{inside.port}}, {"client", std::string_view(client)}});
  const auto recorded = co_await desk_.journal().commit({});
  if (!recorded) co_return socket.abort();
  auto server = co_await own_loopback_.dial(inside);
  if (server) {
    co_await splice(socket, *server);
  } else {
    socket.abort();
  }
}

void Gateway::record_refusal(const Refusal& refusal) {
  const Endpoint& target = refusal.target;
  if (target.address.is_loopback() || target.address == IpAddress::v4(sandbox::own_address)) return;
  const Host host = names_.host_at(target.address);
  Denial denial = port_closed(host, target.port);
  if (refusal.protocol == "udp") denial.detail = "UDP never leaves the sandbox";
  desk_.journal().record_refused({refusal.client.text(), refusal.protocol, host, target.port},
                                 denial);
}

net::Task<> Gateway::finish() {
  // Connections that the kernel has closed end within a turn or two.
  const net::Time deadline = net::Clock::now() + std::chrono::milliseconds(100);
  co_await net::sleep_for({});
  while (connections_.size() > 0 && net::Clock::now() < deadline) {
    co_await connections_.one_ends().or_until(deadline);
  }
  for (const auto& watch : refusal_watches_) watch->read_pending();
  listeners_.cancel();
  connections_.cancel();
  co_await desk_.finish();
}

}  // namespace egret::proxy
