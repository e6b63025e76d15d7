// A process inside that is stopped in execve(2), as init can see it. Nothing here waits for it.
#pragma once

#include <linux/seccomp.h>

#include <string_view>

#include "sandbox-launcher/commands/launch.h"

namespace egret::sandbox {

struct Attempt {
  commands::Launch launch;
  Fd program;  // These two are places.
  Fd root;
};

// The error's code is what the kernel would answer, as for a program that is not there, or EPERM if
// the process cannot be read. Its id may have passed to another, so check that it still waits.
Result<Attempt> read_attempt(const seccomp_notif& call);

// Whether it has a signal coming that asks it to end.
bool is_being_interrupted(pid_t caller);

// Writes to its stderr, if that can be done at once and with no more right than it has itself.
void tell_caller(pid_t caller, std::string_view line);

}  // namespace egret::sandbox
