#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "net/listener.h"
#include "proxy/pipeline/logbook.h"
#include "proxy/share/budgets.h"
#include "proxy/sidecar/entrance.h"
#include "proxy/sidecar/metrics.h"

namespace egret::tls {
class Authority;
}  // namespace egret::tls

namespace egret::proxy {

// A gateway on the host's network, for any number of agents, with a worker on each of its threads.
// The first thread also accepts every connection, and hands it to the worker that has the fewest.
// Call it from one other thread.
class Sidecar {
 public:
  // Clients are being served when this returns. `log` and `authority` must outlive the sidecar.
  Sidecar(OpenEntrances listeners, const std::shared_ptr<const Roster>& roster, Logbook& log,
          const tls::Authority& authority, std::size_t threads, std::size_t agent_memory);
  ~Sidecar();

  // Returns when `roster` is in force on every thread.
  void adopt(const std::shared_ptr<const Roster>& roster);

  // Returns when every thread has acted on the agents' kill switches. Safe on any other thread.
  void review();

  // Sets the readings that only the caller knows: those of policies and reloads.
  void publish(Readings readings);

  // Why a request would be refused whatever the policy says. Safe on any thread.
  Status readiness();

  // Closes the agents' listeners and lets requests finish. The destructor cuts off what is left.
  void begin_draining();
  bool wait_until_drained(net::Duration patience);
  std::size_t requests_in_progress();

 private:
  struct Shift;
  struct Front;

  void open(const Entrance& entrance, Fd socket);
  net::Task<> hand_out_clients(net::Listener listener, const Entrance& entrance);
  std::string metrics();

  std::vector<Entrance> entrances_;
  Logbook& log_;
  Budgets budgets_;
  const std::size_t connections_per_worker_;
  std::atomic<bool> draining_ = false;
  std::vector<std::unique_ptr<Shift>> shifts_;
  std::unique_ptr<Front> front_;  // The first thread's.
};

}  // namespace egret::proxy
