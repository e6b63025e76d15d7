#pragma once

#include <atomic>
#include <map>
#include <memory>

#include "net/link.h"
#include "proxy/server/desk.h"
#include "proxy/server/dns_stub.h"
#include "proxy/sidecar/entrance.h"

namespace egret::proxy {

// One thread's share of a sidecar: a desk for each agent, and the connections that it is handed.
// It lives on one loop, and shares nothing with other workers but the log and the snapshots.
class Worker {
 public:
  Worker(Logbook& log, Budgets& budgets, std::size_t connections, const tls::Authority& authority,
         std::vector<Endpoint> own_listeners)
      : commons_(log, budgets, connections, authority, std::move(own_listeners)),
        strangers_(log, "") {}

  // An agent that is no longer on the roster is left with a policy that denies everything.
  void adopt(std::shared_ptr<const Roster> roster);

  void review();

  // Connections that are promised to it, or being served. These two are safe on any thread.
  std::size_t load() const { return load_.load(std::memory_order_relaxed); }
  void promise() { ++load_; }

  // Serves a connection that was promised. If the worker is full, it takes the place of the client
  // that has been unknown for longest, or is turned away. `entrance` must outlive the worker.
  void take(Fd connection, const Entrance& entrance);

  // Answers the queries at one of a transparent listener's ports. Never ends.
  net::Task<> answer_queries(Fd socket, const Entrance& entrance);

  // Tells clients to go, and ends when no request has been in progress for a moment, or at abort().
  net::Task<> drain();
  void abort() { aborted_.set(); }

  std::size_t requests_in_progress() const;

 private:
  struct Names {
    Names(Journal& journal, const IpAddress& answer)
        : stub(table, journal, [answer](auto&&...) { return answer; }) {}

    NameTable table;
    DnsStub stub;
  };

  // A client's connection. It is among the unknown ones until it has a seat at a desk.
  struct Visitor : net::Link {
    Visitor(Fd connection, const Entrance& by)
        : socket(std::move(connection)), descriptor(socket.fd().get()), entrance(by) {}

    std::string address() const;

    net::Socket socket;  // Until it is moved to whoever serves it.
    const int descriptor;
    const Entrance& entrance;
    Desk* desk = nullptr;
    std::shared_ptr<Seat> seat;
  };

  net::Task<> serve(Fd connection, const Entrance& entrance);
  bool make_room(const Visitor& newcomer);
  Result<Desk*, Denial> seat_at(Desk& desk, Visitor& visitor);
  Result<Desk*, Denial> admit(Visitor& visitor, std::string_view client,
                              const std::optional<Login>& login);
  void record_stranger(const Entrance& entrance, std::string_view client, const Denial& denial);
  DnsStub& dns_at(const Entrance& entrance);
  std::uint64_t requests_begun() const;

  Commons commons_;
  Journal strangers_;  // For clients that are no agent's.
  std::shared_ptr<const Roster> roster_;
  std::map<std::string, Desk, std::less<>> desks_;  // Never erased: connections point to them.
  std::map<IpAddress, Names> names_;

  net::Time second_began_;
  int strangers_this_second_ = 0;
  net::Link unknown_;  // Visitors, the oldest first.
  net::Latch aborted_;
  std::atomic<std::size_t> load_ = 0;
  net::TaskGroup connections_;
};

}  // namespace egret::proxy
