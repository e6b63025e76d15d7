// Which policy files a command that takes several of them was given.
#pragma once

#include <map>
#include <vector>

#include "base/file.h"
#include "cli/command.h"
#include "cli/policy_file.h"

namespace egret::cli {

// Every file that -c names, or else the nearest egret.yaml. A folder stands for the *.yaml in it,
// in order of name, less those that start with a dot: editors and Kubernetes keep their own files
// under such names. Paths are absolute, and no link is resolved, so they stay right when a link is
// swapped. None comes twice. It is an error if a folder has none, so the result is never empty.
Result<std::vector<Path>> policy_paths(const Globals& globals);

// The same, for a gateway that must apply what it can: a folder's flaws are told beside the rest.
struct PolicyListing {
  std::vector<Path> paths;
  std::map<Path, Error> flaws;
};
PolicyListing list_policies(const Globals& globals);

// The policy in each of those files, as load_trusted_policy() gives it. Fails if two agents have
// the same name.
Result<std::vector<PolicyFile>> load_trusted_policies(const Globals& globals);

}  // namespace egret::cli
