#include "proxy/share/share.h"

#include <fmt/format.h>

namespace egret::proxy {

Result<std::shared_ptr<Seat>, Failure> Share::seat(Side side) {
  const bool client = side == Side::client;
  const Row& row = client ? clients_ : origins_;
  if (!row.seats.has_room(row.taken)) {
    return Failure{side,
                   fmt::format("this agent has its share of {} connections open{}", row.taken,
                               client ? "" : " to origins"),
                   Failure::Kind::out_of_connections};
  }
  Claim claim(memory());
  if (!claim.resize(limits::connection_cost, client ? Need::connection : Need::work_begun))
    return out_of_memory(side);
  return std::make_shared<Seat>(row.taken, std::move(claim));
}

}  // namespace egret::proxy
