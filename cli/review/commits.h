// What a review adds to the operator's repository: the agent's commits, and one of its own.
#pragma once

#include <string>

#include "cli/review/host_git.h"
#include "sandbox-launcher/review/branches.h"
#include "sandbox-launcher/review/changes.h"

namespace egret::cli {

// The operator's branch that gets the commits of one of a run's.
std::string kept_branch_name(std::string_view run, std::string_view branch);

// Has git check and copy their objects, and makes those branches. It moves no other.
Status keep_branches(const HostGit& git, const sandbox::review::Branches& branches,
                     const sandbox::review::Tree& written, std::string_view run,
                     const Path& scratch_file);

// Whether a commit of these changes could be made.
Status check_commit(const HostGit& git, const sandbox::review::Changes& changes);

// Commits those of the applied changes that git does not ignore, and nothing else that is staged.
// Returns the commit's id, or an empty text if none of them makes a difference.
Result<std::string> commit_changes(const HostGit& git, const Path& workspace,
                                   const sandbox::review::Changes& changes,
                                   const std::string& message, const Path& scratch_file);

}  // namespace egret::cli
