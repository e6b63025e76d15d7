// The part of every sandbox that does not depend on the policy.
#pragma once

#include "sandbox-launcher/layout.h"

namespace egret::sandbox {

// The host's programs and settings, read-only.
void mount_host_programs(Layout& layout);

// The sandbox's own /dev, /proc, /run and /tmp.
void mount_system_folders(Layout& layout);

// Gives the sandbox name-service files that fit its network.
void replace_name_service(Layout& layout);

}  // namespace egret::sandbox
