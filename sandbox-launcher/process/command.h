#pragma once

#include <array>

#include "sandbox-launcher/plan.h"
#include "sandbox-launcher/process/gauges.h"

namespace egret::sandbox {

struct CommandStreams {
  std::array<int, 3> standard{};
  int foreground_of = -1;  // A terminal that the command starts in the foreground of.
};

// Starts the plan's command as a child, in a process group of its own, and returns its id once it
// is running. The caller must have no capabilities, and must have SIGTTOU blocked.
Result<pid_t> start_command(const SandboxPlan& plan, const CommandStreams& streams,
                            const Gauges& gauges);

}  // namespace egret::sandbox
