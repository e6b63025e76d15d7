// `review --commit`. The operator's git makes the commit, and runs nothing that the agent wrote.
#pragma once

#include <string>
#include <vector>

#include "sandbox-launcher/review/changes.h"

namespace egret::cli {

class Committer {
 public:
  // Finds git and the repository, and checks that a commit can be made. Call it before the changes
  // are applied, which could put others in the place of both.
  static Result<Committer> prepare(const Path& workspace, const sandbox::review::Changes& changes,
                                   Path scratch_index);

  // Commits those of the applied changes that git does not ignore, and nothing else that is staged.
  // Returns the commit's short id, or an empty text if none of them makes a difference.
  Result<std::string> commit(const sandbox::review::Changes& changes,
                             const std::string& message) const;

 private:
  enum class Index { real, scratch };

  // What git prints. The error's code is its exit status, and it has said why.
  Result<std::string> git(std::vector<std::string> arguments, Index index = Index::real,
                          std::string_view input = {}) const;
  Status stage(Index index, std::string_view removed, std::string_view written) const;
  bool is_in_other_repository(const std::string& path) const;

  Path program_;
  Path workspace_;
  Path scratch_index_;
  std::vector<std::string> environment_;
};

}  // namespace egret::cli
