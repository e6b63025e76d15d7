// Whether an agent's container has a route around the gateway.
#pragma once

#include "cli/doctor/routing.h"
#include "sandbox-launcher/diagnosis.h"

namespace egret::cli {

// Passes if every route ends on a network that the container is attached to, and fails if one leads
// further. Routes cannot show what a neighbour on such a network would pass on.
//
// Docker before 25 gives even an internal network a default route, which looks like any other from
// inside. The Compose files in deploy/ name that network's interface `egretN`, and a default route
// there is a warning that says how to settle the matter. The name never makes the check pass.
sandbox::Check check_routes(const Routing& routing);

}  // namespace egret::cli
