#pragma once

namespace egret::sandbox::docker {

// Obeys the orders of net/relay_protocol.h until their channel closes. Once `last_call` is
// readable, it also returns when all that clients have sent is passed on.
void run_relay(int orders, int last_call);

}  // namespace egret::sandbox::docker
