#pragma once

#include "base/file.h"

namespace egret::cli {

// Blocks SIGINT and SIGTERM. The result is readable, for every thread, once either has come.
Result<Fd> queue_stop_signals();

}  // namespace egret::cli
