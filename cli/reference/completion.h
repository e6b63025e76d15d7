// What a shell offers at the Tab key. The scripts in deploy/completions ask the binary each time,
// so they know no command or option themselves.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cli/command.h"

namespace egret::cli {

// `words` follow the program's name, and the last is the one being typed, which may be empty.
// `root.parameters` apply to every command. The first line of the answer is one of:
//
//   words       Each further line is a candidate, a tab and its description. The shell filters
//   them. files folders command N   A command of its own starts at `words[N]`.
//
// For `--option=VALUE`, the answer is about VALUE. Reads no file.
std::vector<std::string> complete(const Command& root, std::span<const std::string_view> words);

}  // namespace egret::cli
