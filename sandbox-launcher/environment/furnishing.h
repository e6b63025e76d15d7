// The part of a plan that comes from its environment.
#pragma once

#include "sandbox-launcher/layout.h"
#include "sandbox-launcher/variables.h"

namespace egret::sandbox {

// Where a layer's build finds the runtime, to copy it into the image.
inline constexpr std::string_view runtime_source_folder = "/run/egret-runtime";

// Call it after the mounts that were asked for, and before the toolchains.
Status mount_environment(Layout& layout, const EnvironmentUse& use);

// Adds to `own` what points package managers at the right prefix, and to `home_files` what the
// agent's Python needs. Returns the folders that go first on PATH, each with a colon after it.
std::string point_at_environment(Layout& layout, const EnvironmentUse& use, const Path& home,
                                 Variables& own, std::map<Path, std::string>& home_files);

// Leaves the image's own settings uncovered, since a package may have to rewrite them.
void bare_image_for_build(SandboxPlan& plan, const Path& bundle);

}  // namespace egret::sandbox
