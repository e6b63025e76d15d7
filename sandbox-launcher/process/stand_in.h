#pragma once

#include <functional>

#include "sandbox-launcher/process/helper.h"
#include "sandbox-launcher/sandbox.h"

namespace egret::sandbox {

// For a sandbox that cannot pass a terminal out, or take just any stream in.
struct Detours {
  Fd terminal;                                  // Leads to the terminal that init already has.
  std::function<Result<Fd>(int stream)> carry;  // What to give the command in place of a stream.
  // gVisor, unlike Linux, lets the agent send SIGSTOP to process 1.
  bool init_can_be_stopped = false;
};

// Has init start the services and the command, and plays its part towards the operator's shell
// until the helper says that nothing is left. The contract is that of Sandbox::run.
Result<int> stand_in_for_command(const HelperProcess& helper, const Observer& observer,
                                 Detours detours = {});

}  // namespace egret::sandbox
