// `command:` sources.
#pragma once

#include <functional>
#include <stop_token>

#include "base/secret.h"
#include "vault/source.h"

namespace egret::vault {

// What runs, past and present, could have done to the host's files. In doubt, each says yes.
struct AgentReach {
  std::function<bool(const Path& file)> may_have_written;
  std::function<bool(const Path& folder)> could_write_in;
};

struct CommandWays {
  // Whether it may use the terminal and say things there. Once a run has begun, that is the
  // agent's.
  bool attended = false;
  AgentReach reach;
  std::stop_token ending;
};

// Runs the source's command, with no shell, in the operator's HOME. Returns what it printed. It
// finds no code in a folder that a run could write, and is not given a file that one has changed.
Result<Secret> run_source_command(const Source& source, const CommandWays& ways);

// The operator's variables as `NAME=VALUE`, less the vault's password, and less any folder that a
// run could write in the lists where programs look for code.
std::vector<std::string> environment_out_of_reach(const AgentReach& reach);

// The first program of this name on such a PATH, unless it is a link into such a folder.
Result<Path> program_out_of_reach(const std::string& name, const AgentReach& reach);

Error script_within_reach(const Path& script);

}  // namespace egret::vault
