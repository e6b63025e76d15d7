#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/file.h"

namespace egret::cli::trust {

struct FileDigest {
  Path path;
  std::string sha256;  // In hex.

  bool operator==(const FileDigest&) const = default;
};

// A policy at one moment. It is made from the very bytes that are then used, so nothing can change
// between the check and the use.
struct Snapshot {
  std::vector<FileDigest> files;  // The policy, then each file that it refers to.
  Path named_as;                  // The policy's path before links in its folder were followed.
  std::string bytes;              // The policy itself, to show later what changed.
  std::map<Path, std::string> included;  // The same for those of `files` that it includes.
  bool is_whole = false;                 // No file that it refers to is still unread.

  const Path& path() const { return files.at(0).path; }
};

}  // namespace egret::cli::trust
