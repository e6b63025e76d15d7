// The workspace's files that a build depends on. An agent may have made each of them.
#pragma once

#include <map>
#include <string>

#include "sandbox-launcher/plan.h"

namespace egret::cli {

inline constexpr std::size_t max_input_files = 10'000;
inline constexpr std::size_t max_input_bytes = std::size_t{256} * 1024 * 1024;  // Together.

struct ProjectFile {
  std::string bytes;
  bool is_program = false;

  bool operator==(const ProjectFile&) const = default;
};

using ProjectFiles = std::map<Path, ProjectFile>;

// By their paths in the workspace. Only a regular file that lies in the workspace, and that `plan`
// does not hide, is read. Anything else is an error if `inputs` names it, and is skipped if not.
Result<ProjectFiles> read_inputs(const sandbox::BuildRecipe& build,
                                 const sandbox::SandboxPlan& plan);

}  // namespace egret::cli
