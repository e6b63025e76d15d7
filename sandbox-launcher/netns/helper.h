#pragma once

#include "sandbox-launcher/process/helper.h"

namespace egret::sandbox::netns {

// The helper's life: it builds the sandbox and keeps the capabilities to mend it. It shares the
// agent's mounts and network but is outside its PID namespace, so the agent cannot see, signal or
// trace it.
Status run_helper(Commission& commission);

}  // namespace egret::sandbox::netns
