#pragma once

#include <map>
#include <set>
#include <vector>

#include "base/file.h"

namespace egret::sandbox::docker {

// The engine mounts by path, as root, and follows links. The agent of another run could put a link
// in a path for just that moment, and so have any file mounted. This sees whether one could have.
class PathWatch {
 public:
  // Fails unless each path exists, is within the user's reach, and has no link in it.
  static Result<PathWatch> start(const std::vector<Path>& paths);

  // Fails if any name in those paths has been moved, removed or replaced since.
  Status check() const;

 private:
  Status add(const Path& path);

  Fd events_;
  std::set<Path> watched_;
  std::map<std::pair<int, std::string>, Path> by_name_;  // The folder's watch, and the name in it.
};

}  // namespace egret::sandbox::docker
