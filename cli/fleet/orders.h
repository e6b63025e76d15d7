// `kill`, `stop`, `restart` and `token revoke` across a fleet.
#pragma once

#include <optional>
#include <string>

#include "cli/fleet/access.h"

namespace egret::cli {

// What came of an order, in words for the operator.
struct FleetOutcome {
  std::vector<std::string> runs;  // Those that have obeyed.
  std::vector<std::string> messages;
  std::vector<std::string> errors;

  // Says both, and returns the exit status.
  int tell() const;
};

// An agent's name makes `order` a standing one, and so does none, for every agent that is live.
// Otherwise it goes to the runs with this id or name. The error's code is ENOENT for an unknown
// name.
Result<FleetOutcome> order_in_fleet(const FleetAccess& access,
                                    const std::optional<std::string>& name,
                                    const control::Message& order);

// By its fingerprint.
Result<FleetOutcome> revoke_in_fleet(fleet::Headquarters& fleet, const std::string& token);

}  // namespace egret::cli
