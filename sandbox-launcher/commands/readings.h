// The programs that one launch amounts to: `python3 -m pip install` is also `pip install`.
#pragma once

#include "sandbox-launcher/commands/launch.h"
#include "sandbox-launcher/commands/surroundings.h"

namespace egret::sandbox::commands {

struct Reading {
  std::vector<std::string> names;  // A rule for any of them applies.
  std::vector<std::string> arguments;
};

// The launch as it stands comes first. The rest see through `#!` lines, the dynamic loader,
// busybox, interpreters and git's `git-NAME` programs.
std::vector<Reading> readings_of(const Launch& launch, Surroundings& around);

}  // namespace egret::sandbox::commands
