#pragma once

#include <memory>

#include "proxy/share/budgets.h"
#include "proxy/share/pace.h"
#include "proxy/share/seats.h"

namespace egret::proxy {

// One connection's descriptor and memory, held for as long as it lives.
class Seat {
 public:
  Seat(std::size_t& taken, Claim memory) : taken_(++taken), memory_(std::move(memory)) {}
  Seat(const Seat&) = delete;
  Seat& operator=(const Seat&) = delete;
  ~Seat() { --taken_; }

 private:
  std::size_t& taken_;
  Claim memory_;
};

// What one agent may use of the gateway, as one loop sees it. It must outlive its seats.
class Share {
 public:
  Share(Budgets::OfAgent& budgets, Seats& clients, Seats& origins)
      : budgets_(budgets),
        clients_{clients, clients.add_agent()},
        origins_{origins, origins.add_agent()} {}

  Budget& memory() { return budgets_.memory; }
  Budget& handshakes() { return budgets_.handshakes; }
  Pace& pace() { return pace_; }

  // For a connection with `side`. It fails as out_of_connections or out_of_memory.
  Result<std::shared_ptr<Seat>, Failure> seat(Side side);

 private:
  struct Row {
    Seats& seats;
    std::size_t& taken;
  };

  Budgets::OfAgent& budgets_;
  Row clients_;
  Row origins_;
  Pace pace_;
};

}  // namespace egret::proxy
