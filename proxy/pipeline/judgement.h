// The phases that decide on a request. None of them waits or sends anything.
#pragma once

#include <optional>

#include "proxy/agent.h"
#include "proxy/origin/route.h"

namespace egret::proxy {

// Puts a normalised request to its agent's policy and inspectors.
std::optional<Denial> decide_and_inspect(Request& request);

// Why `agent`, a later snapshot, would not let an allowed request go on. `route` is null until the
// request has one.
std::optional<Denial> objection_of(std::shared_ptr<const Agent> agent, const Request& request,
                                   const Route* route);

}  // namespace egret::proxy
