// How `serve` and whatever started it speak: signals one way, systemd's notifications the other.
#pragma once

#include <optional>
#include <string_view>

#include "base/fd.h"
#include "base/result.h"

namespace egret::cli {

// From now on SIGHUP, SIGINT and SIGTERM only queue on the descriptor, for the rest of the process.
Result<Fd> queue_service_signals();
std::optional<int> take_signal(const Fd& queue);

// Sends `state`, such as READY=1, to $NOTIFY_SOCKET if there is one.
void notify_supervisor(std::string_view state);

}  // namespace egret::cli
