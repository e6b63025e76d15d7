// The part of a plan that is particular to containers.
#pragma once

#include "sandbox-launcher/layout.h"

namespace egret::sandbox::docker {

// Makes the image the root. Call it before any other mount.
void mount_image(Layout& layout);

// Gives the image the user's account, and hides the engine. Call it after every mount.
Status furnish_image(Layout& layout, const Path& home);

}  // namespace egret::sandbox::docker
