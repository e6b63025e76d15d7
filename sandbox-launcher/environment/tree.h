// Trees of files that a hostile program has made. No link in them is ever followed.
#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <functional>
#include <string>

#include "base/file.h"

namespace egret::sandbox {

inline constexpr std::size_t max_tree_depth = 100;
inline constexpr std::size_t max_tree_path_bytes = 3000;

struct TreeItem {
  const Fd& folder;
  std::string name;
  std::string path;  // From the top.
  struct stat info {};

  // Fails for anything but a regular file, and never waits.
  Result<Fd> open() const;
  Result<std::string> link_text() const;
};

// Shows `visit` all that is below `top`: a folder before what it holds, and names in the order of
// their bytes. What is too deep is an error.
Status walk_tree(const Path& top, const std::function<Status(const TreeItem&)>& visit);

// Leaves only folders, files and links, which all may read and which have no special mode. Returns
// the files' size. Nothing may be writing there.
Result<std::uint64_t> settle_tree(const Path& top);

// Copies a settled tree into the empty folder `to`, sharing blocks where the file system can.
Status copy_tree(const Path& from, const Path& to);

// Python compares a source's time with the one in its compiled form, so times must last.
Status set_file_time(const Fd& file, std::int64_t seconds);

}  // namespace egret::sandbox
