#pragma once

#include <vector>

#include "cli/command.h"

namespace egret::cli {

// `others`, followed by the subcommands of `policy` for bases, signatures and the schema.
std::vector<Command> with_sharing_commands(std::vector<Command> others);

}  // namespace egret::cli
