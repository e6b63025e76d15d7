#pragma once

#include <span>

#include "base/address.h"

namespace egret::proxy {

// Whether dialling `address` would reach one of `listeners`, which are the gateway's own. No policy
// permits that: it would lead to the metrics, or in through another agent's listener.
bool reaches_own_listener(const Endpoint& address, std::span<const Endpoint> listeners);

}  // namespace egret::proxy
