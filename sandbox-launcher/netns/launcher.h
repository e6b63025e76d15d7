#pragma once

#include "sandbox-launcher/sandbox.h"

namespace egret::sandbox::netns {

Result<std::unique_ptr<Sandbox>> launch(std::unique_ptr<HelperProcess> helper);

}  // namespace egret::sandbox::netns
