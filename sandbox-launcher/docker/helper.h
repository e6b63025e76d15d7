#pragma once

#include "sandbox-launcher/process/helper.h"

namespace egret::sandbox::docker {

// The helper's life beside a container: it has the engine make one, guards the host's files while
// it runs, and sees it gone. It stays on the host, with the user's rights and no more.
//
// With `ready` come the raw sockets under Docker, and the way to any terminal under gVisor.
Status run_helper(Commission& commission);

}  // namespace egret::sandbox::docker
