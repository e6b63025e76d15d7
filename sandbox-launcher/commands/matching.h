// Which rule a launch falls under. No I/O but through Surroundings.
#pragma once

#include "sandbox-launcher/commands/launch.h"
#include "sandbox-launcher/commands/rules.h"
#include "sandbox-launcher/commands/surroundings.h"

namespace egret::sandbox::commands {

struct Match {
  const Rule* rule = nullptr;
  bool denies = false;  // Or else it asks.
  // Those of the program that the rule names, which stay the same from a shim to the real one.
  std::string name;
  std::vector<std::string> arguments;
};

// A deny rule beats an ask rule. The result points into `rules`, and means nothing if `around` has
// run out of time.
std::optional<Match> match(const Rules& rules, const Launch& launch, Surroundings& around);

}  // namespace egret::sandbox::commands
