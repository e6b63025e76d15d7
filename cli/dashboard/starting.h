#pragma once

#include <string>
#include <vector>

#include "base/file.h"

namespace egret::cli {

struct Start {
  Path policy;                       // Absolute.
  std::vector<std::string> command;  // If empty, the policy's.
  std::string name;
};

// Does `egret run -d` in the policy's folder, in a process with no terminal, and returns the run's
// id. Naming a policy here is not the operator's word, as -c is: it must have been trusted as it is
// now. The error's code is EPERM if it was not, EINVAL if it is no policy, EEXIST if the name is
// taken, and ENOEXEC if the run does not start.
Result<std::string> start_detached_run(const Path& state_folder, const Start& start);

}  // namespace egret::cli
