#pragma once

#include <memory>
#include <set>
#include <vector>

#include "net/listener.h"
#include "net/relay.h"
#include "proxy/server/dns_stub.h"
#include "proxy/server/gateway_parts.h"
#include "proxy/server/reception.h"
#include "proxy/server/refusal_watch.h"

namespace egret::proxy {

// Everything that listens in a sandbox's network, wired together. It lives on one loop's thread.
class Gateway {
 public:
  explicit Gateway(const GatewayParts& parts);

  // Opens every listener. Clients may connect as soon as this has returned.
  Status listen();

  // For when the clients are gone: records what they left behind, and cancels the rest.
  net::Task<> finish();

  void adopt(std::shared_ptr<const Agent> agent);
  void review() { desk_.pipeline().review(); }

 private:
  enum class Door { proxy, captured, dns, published };

  Status open_door(Door door, const Endpoint& address);
  Status serve_names();
  Status watch_refusals();
  template <typename Listener>
  net::Task<> admit_clients(Door door, Listener listener);
  net::Task<> serve(Door door, net::Socket socket);
  net::Task<> serve_captured(net::Socket socket);
  net::Task<> serve_visitor(net::Socket socket);
  void listen_for_rules();
  void listen_at_named_ports(const Host& host, const IpAddress& address);
  void record_refusal(const Refusal& refusal);

  const GatewayParts& parts_;
  Budgets budgets_{limits::agent_memory};
  std::optional<net::Relay> relay_;
  Commons commons_;
  Desk desk_;
  NameTable names_;
  OwnLoopback own_loopback_;
  Reception reception_;
  DnsStub dns_;
  std::vector<std::unique_ptr<RefusalWatch>> refusal_watches_;
  std::set<Endpoint> named_ports_;

  net::TaskGroup connections_;
  net::TaskGroup listeners_;
};

}  // namespace egret::proxy
