#pragma once

#include "proxy/codec/tunnel.h"
#include "proxy/server/http_service.h"

namespace egret::proxy {

// What the desks on one loop share. It must outlive them.
struct Commons {
  // `connections` is how many the loop may have with clients, and again with origins.
  Commons(Logbook& book, Budgets& all_budgets, std::size_t connections,
          const tls::Authority& authority, std::vector<Endpoint> listeners = {})
      : log(book),
        budgets(all_budgets),
        client_seats(connections),
        origin_seats(connections),
        acceptor(authority),
        own_listeners(std::move(listeners)) {}

  Logbook& log;
  Budgets& budgets;
  Seats client_seats;
  Seats origin_seats;
  tls::Acceptor acceptor;
  net::Resolver resolver;
  const std::vector<Endpoint> own_listeners;
  net::Latch closing;  // Set when clients should bring no more requests.
};

// One agent's share of one loop: its records, its pipeline and its connections to origins.
//
// A connection for HTTP is accepted whether its host is allowed or not. Clients show nothing of a
// refused CONNECT, and some retry it for minutes.
class Desk {
 public:
  Desk(Commons& commons, const std::shared_ptr<const Agent>& agent)
      : journal_(commons.log, agent->name),
        share_(commons.budgets.of(agent->name), commons.client_seats, commons.origin_seats),
        resolver_(commons.resolver.sibling()),
        pipeline_(agent, journal_, share_, resolver_, commons.own_listeners),
        http_(pipeline_, journal_, share_, commons.acceptor, commons.closing) {}

  // Keep it for as long as the client's connection.
  Result<std::shared_ptr<Seat>, Denial> seat();

  // Has a connection carried to its target as the policy says: as HTTP, or as a tunnel.
  net::Task<> carry(net::Socket& socket, Entry& entry, Opening opening);

  // For a client whose address for every host is the gateway's own. It names the host that it wants
  // in its TLS hello, or on port 80 in each request.
  net::Task<> carry_transparently(net::Socket& socket);

  net::Task<> finish() { return http_.finish(); }

  Budget& memory() { return share_.memory(); }
  Journal& journal() { return journal_; }
  Pipeline& pipeline() { return pipeline_; }
  const Pipeline& pipeline() const { return pipeline_; }

 private:
  net::Task<> tunnel(net::Socket& socket, Entry& entry, Opening opening);
  net::Task<> refuse_socks(net::Socket& socket, const Entry& entry);
  net::Task<> accept(net::Socket& socket, Entry& entry, Opening opening);
  net::Task<> pass_through(net::Socket& socket, Entry& entry);

  Journal journal_;
  Share share_;
  net::Resolver resolver_;
  Pipeline pipeline_;
  HttpService http_;
};

}  // namespace egret::proxy
