// `kill`, `stop`, `restart` and `token revoke` across a fleet.
#pragma once

#include <optional>
#include <string>

#include "fleet/headquarters.h"

namespace egret::cli {

// What came of an order, in words for the operator.
struct FleetOutcome {
  std::vector<std::string> runs;  // Those that have obeyed.
  std::vector<std::string> messages;
  std::vector<std::string> errors;

  // Says both, and returns the exit status.
  int tell() const;
};

// Gives `order` to the run that has this id or name. An agent's name makes it a standing order, and
// so does none, for every agent that is live. The error's code is ENOENT for an unknown name.
Result<FleetOutcome> order_in_fleet(fleet::Headquarters& fleet,
                                    const std::optional<std::string>& name, control::Message order);

// By its fingerprint.
Result<FleetOutcome> revoke_in_fleet(fleet::Headquarters& fleet, const std::string& token);

}  // namespace egret::cli
