#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "base/file.h"

namespace egret::cli {

// Notices changes to files by looking at them again. Unlike inotify, that follows renames and
// swapped links at any depth, and works on Docker Desktop's mounts and on network file systems.
class FileWatch {
 public:
  static constexpr std::chrono::milliseconds interval{250};

  // Call it about once an interval. True when the files have changed and then kept still for one,
  // so that a file which is being written is not taken for the whole. The first look is a change.
  bool has_settled_anew(const std::vector<Path>& files);

 private:
  std::string seen_;
  bool unsettled_ = false;
};

}  // namespace egret::cli
