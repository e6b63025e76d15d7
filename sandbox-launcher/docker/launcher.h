#pragma once

#include "sandbox-launcher/sandbox.h"

namespace egret::sandbox::docker {

// For the backends docker and gvisor.
Result<std::unique_ptr<Sandbox>> launch(Backend backend, std::unique_ptr<HelperProcess> helper);

}  // namespace egret::sandbox::docker
