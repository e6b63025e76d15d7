// The phases that decide on a request. None of them waits or sends anything.
#pragma once

#include <optional>

#include "proxy/agent.h"
#include "proxy/origin/route.h"

namespace egret::proxy {

// Puts a normalised request to its agent's policy.
void decide(Request& request);

// Whether inspect() should wait for the whole body of a request that has been decided on.
bool needs_body(const Request& request);

// If not, the test of how much of it inspect() should wait for. Empty for none.
PrefixTest needs_prefix(const Request& request);

// The policy's objection, or else the first of the inspectors'.
std::optional<Denial> inspect(Request& request);

// Why `agent`, a later snapshot, would not let an allowed request go on. `route` is null until the
// request has one.
std::optional<Denial> objection_of(std::shared_ptr<const Agent> agent, const Request& request,
                                   const Route* route);

}  // namespace egret::proxy
