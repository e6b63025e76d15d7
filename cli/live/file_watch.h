#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

#include "base/file.h"

namespace egret::cli {

// Notices changes to files by looking at them again. Unlike inotify, that follows renames and
// swapped links at any depth, and works on Docker Desktop's mounts and on network file systems.
class FileWatch {
 public:
  static constexpr std::chrono::milliseconds interval{250};
  static constexpr int looks_between_retries = 8;

  // Call it about once an interval. True when the files have changed and then kept still for one,
  // so that a file which is being written is not taken for the whole. The first look is a change.
  // If `retrying`, it is also true every few looks for as long as they keep still.
  bool is_due(const std::vector<Path>& files, bool retrying = false);

 private:
  std::string seen_;
  std::uint64_t still_looks_ = 0;
};

}  // namespace egret::cli
