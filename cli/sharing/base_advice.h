// Telling the user what a base policy takes away.
#pragma once

#include <string>
#include <vector>

#include "cli/policy_file.h"

namespace egret::cli {

// Says which bases apply to `file`, and warns of each `allow` rule that they seem to leave nothing
// of. Its presets must have their mirrors.
void say_what_bases_do(const PolicyFile& file);

// Warns if they refuse a request that this rule, as it is typed, would allow.
void say_if_bases_refuse(const PolicyFile& file, const std::string& rule);

}  // namespace egret::cli
