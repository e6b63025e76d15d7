#pragma once

#include <mutex>
#include <string>
#include <vector>

#include "control/runs.h"
#include "fleet/schema.h"
#include "fleet/standing_orders.h"

namespace egret::fleet {

// That an order waits for this run.
Error no_answer_from(std::string_view run);

// The operator's side of a fleet: what control/runs.h does for one state folder, for every gateway.
// Safe on any thread. A lost connection is made again by the next call.
class Headquarters {
 public:
  static Result<std::shared_ptr<Headquarters>> open(Secret address);
  Headquarters(Secret address, Connection connection);

  const std::string& fleet_id() const { return fleet_id_; }

  // Lends the connection.
  Status use(const std::function<Status(Database&)>& work);
  Result<Rows> ask(const char* statement, std::initializer_list<Argument> arguments = {});

  struct Gateway {
    control::LiveRun run;
    bool is_silent = false;
    std::string seen;  // When it last checked in.
  };
  // Oldest first. Of those that have ended, `with_history` adds the latest.
  Result<std::vector<Gateway>> gateways(bool with_history);

  Result<std::vector<control::Message>> status_rows(bool with_history);
  Result<std::vector<control::Message>> held_requests();

  // Returns the request as it was shown. Fails as control::find_held() does.
  Result<control::Message> answer(std::string_view id, std::string_view choice,
                                  const control::Actor& actor);

  // Gives an order to one run, and returns its overseer's answer. The error's code is ETIMEDOUT if
  // there is none yet, and the order then waits for the run.
  Result<control::Message> order_run(const std::string& run, const control::Message& order);

  Result<StandingOrders> standing_orders();

  struct Reach {
    std::vector<std::string> obeying;  // The runs that it concerns, by their ids.
    std::vector<std::string> unheard;
    std::size_t silent = 0;  // These have stopped using credentials, and are not waited for.
  };
  // Gives standing orders, and waits a moment for the gateways to put them in force.
  Result<Reach> order_all(const std::vector<control::Message>& orders);

 private:
  Result<std::uint64_t> give(const std::optional<std::string>& run, const control::Message& order);

  const Secret address_;
  const std::string fleet_id_;
  std::mutex mutex_;
  std::optional<Database> database_;
};

}  // namespace egret::fleet
