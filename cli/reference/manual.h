// The part of the man page that describes the command line. The rest is in deploy/man.
#pragma once

#include <string>
#include <vector>

#include "cli/command.h"

namespace egret::cli {

// The OPTIONS and COMMANDS sections, as lines of man(7) source.
std::vector<std::string> manual_sections(const Command& root);

}  // namespace egret::cli
