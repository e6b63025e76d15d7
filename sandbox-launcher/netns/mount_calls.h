// The kernel's descriptor-based mount calls. A mount is made and restricted while it is attached
// nowhere, and then put on a descriptor, so no path is looked up twice.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <utility>

#include "sandbox-launcher/host_path.h"

namespace egret::sandbox::netns {

// `attributes` are MOUNT_ATTR_ bits, here and below. An option with a null value is a flag.
Result<Fd> new_file_system(const char* type, std::uint64_t attributes,
                           std::initializer_list<std::pair<const char*, const char*>> options = {});

// A copy of what is at `place`, with the mounts below it. `name` is for errors, here and below.
Result<Fd> copy_mounts(const Fd& place, std::uint64_t attributes, const Path& name);

Status attach(const Fd& mount, const Fd& place, const Path& name);

// Leaves the mounts below it as they are.
Status make_read_only(const Fd& mount, const Path& name);

}  // namespace egret::sandbox::netns
