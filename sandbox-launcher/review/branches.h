// The commits that an agent made in the workspace's own repository.
//
// None of the files in that `.git` is ever applied: an index, a reflog or a forged object could
// hold what no list of changes shows.
#pragma once

#include <map>
#include <string>

#include "sandbox-launcher/review/tree.h"

namespace egret::sandbox::review {

// Commits' ids, by the branch's name, or by `HEAD` for one on no branch. A name is the agent's
// text.
using Branches = std::map<std::string, std::string>;

// Those that are not as `real` has them.
Result<Branches> find_moved_branches(const Tree& written, const Tree& real);

// Leaves only plain files among the agent's objects, and nothing that leads git elsewhere. Returns
// their folder, which may not exist.
Result<Path> tame_objects(const Tree& written);

}  // namespace egret::sandbox::review
