// A plan's mounts and covers, as the plain mounts that an engine knows.
#pragma once

#include <map>
#include <vector>

#include "sandbox-launcher/docker/lookout.h"
#include "sandbox-launcher/docker/run_folder.h"

namespace egret::sandbox::docker {

struct Bind {
  Path source;  // Empty for a folder in memory.
  bool writable = false;
};

// By target. A read-only one does not bring the mounts below its source: those have entries.
using Binds = std::map<Path, Bind>;

// Writes the files that some of them need in `folder`. `boot` is the source of `boot_folder`.
Result<Binds> make_binds(const SandboxPlan& plan, const Lookout& lookout, const RunFolder& folder,
                         const Path& boot);

// Makes the mount points and links in the private HOME, and fails if one is missing among the
// user's files: the engine would make either as root. Returns the host's paths that the engine
// will look up.
Result<std::vector<Path>> prepare_mount_points(const SandboxPlan& plan, const Binds& binds);

}  // namespace egret::sandbox::docker
