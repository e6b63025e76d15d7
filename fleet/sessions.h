#pragma once

#include <memory>

#include "fleet/key.h"
#include "vault/session_store.h"

namespace egret::fleet {

// Keeps what becomes of a refresh token in the database, sealed with the fleet's key. All gateways
// that were given the same first token share that, and one at a time may spend it.
vault::SessionStores shared_sessions(const Secret& address, std::shared_ptr<const Key> key);

}  // namespace egret::fleet
