#pragma once

#include <string>
#include <string_view>

#include "base/result.h"

namespace egret::sandbox {

// A BPF program that refuses the system calls that reach past the namespaces or that expose much
// of the kernel. `nested` leaves namespaces and mounts allowed.
Result<std::string> make_seccomp_filter(bool nested);

// Applies it to this thread and all that descend from it. A container's init does this too, so it
// needs no library.
Status install_seccomp_filter(std::string_view program);

}  // namespace egret::sandbox
