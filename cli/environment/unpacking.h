#pragma once

#include "cli/environment/manifest.h"

namespace egret::cli {

// Puts a pack's files in `folder` and its environment in the cache, for that policy alone. All of
// the archive is checked before anything appears, and nothing is overwritten. It runs nothing and
// uses no network, and the policy is left in need of trust. A dry run does the checks alone.
Result<Manifest> unpack_archive(const Path& archive, const Path& folder, bool is_dry_run);

}  // namespace egret::cli
