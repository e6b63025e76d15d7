#pragma once

#include "sandbox-launcher/settings.h"

namespace egret::sandbox::netns {

// Brings `lo` up in a new network namespace, and makes every IPv4 address local to it. Whatever a
// client dials then reaches one of the gateway's listeners, or is refused at once.
Status set_up_network(Backend backend);

}  // namespace egret::sandbox::netns
