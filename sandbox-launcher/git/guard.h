#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/file.h"
#include "sandbox-launcher/git/baselines.h"

namespace egret::sandbox {

// Undoes those changes to repositories' settings that could make the host's git run a program.
// The files stay writable, since git replaces them by rename for every `git remote add`.
class GitGuard {
 public:
  // Gives a repository without a hooks folder an empty one, so that it can be made read-only.
  static Status make_hooks_folders(const std::vector<Path>& git_folders);

  // Accepts the files as they are now, or as another live run found them. It keeps to these
  // folders, wherever they are moved.
  static Result<GitGuard> start(const std::vector<Path>& git_folders, GitBaselines& baselines);

  // Returns a line for the operator about each change that it undid. Changes the working folder.
  Result<std::vector<std::string>> check();

 private:
  struct File {
    Fd folder;
    Path path;
    std::optional<std::string> accepted;  // None while there is no such file.
    mode_t mode = 0644;
  };

  static Result<std::optional<std::string>> check(File& file);

  std::vector<File> files_;
};

}  // namespace egret::sandbox
