// A tree of files that an agent may have had its hands on. No link in it is ever followed.
#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "base/file.h"

namespace egret::sandbox::review {

// What is at a path, as far as its inode tells.
struct FileState {
  mode_t mode = 0;  // With its type. Zero if nothing is there.
  std::uint64_t size = 0;
  std::uint64_t inode = 0;
  std::int64_t modified = 0;  // Nanoseconds, like the next.
  std::int64_t changed = 0;

  bool exists() const { return mode != 0; }
  bool is_folder() const { return S_ISDIR(mode); }
  bool is_file() const { return S_ISREG(mode); }
  bool is_link() const { return S_ISLNK(mode); }
  bool has_contents() const { return is_file() || is_link(); }

  // The mode as a review counts it: with no set-id or sticky bit, and open to its owner.
  mode_t plain_mode() const;

  bool operator==(const FileState&) const = default;
};

// Paths are relative to the top, which is the empty path. A link's contents are its text.
class Tree {
 public:
  static Result<Tree> open(const Path& top);

  const Path& top() const { return path_; }

  // What lies behind a link or a file does not exist.
  Result<FileState> look_at(const std::string& path) const;

  // For reading.
  Result<Fd> open_folder(const std::string& path) const;
  Result<Fd> open_file(const std::string& path) const;

  // Sorted by name.
  Result<std::vector<std::pair<std::string, FileState>>> entries_of(const std::string& path) const;

  // Shows `visit` all that is below `folder`, but enters only the folders for which it says yes. A
  // folder that is absent or cannot be read counts as empty.
  using Visitor = std::function<Result<bool>(const std::string& path, const FileState&)>;
  Status walk(const std::string& folder, const Visitor& visit) const;

  Result<std::string> contents(const std::string& path, const FileState& state) const;
  Result<std::string> digest(const std::string& path, const FileState& state) const;  // In hex.

 private:
  Tree(Path path, Fd place) : path_(std::move(path)), place_(std::move(place)) {}

  Result<Fd> open_with(const std::string& path, int flags) const;
  Status read(const std::string& path, const FileState& state,
              const std::function<void(std::string_view)>& take) const;

  Path path_;
  Fd place_;
};

std::string path_in(const std::string& folder, std::string_view name);
std::string folder_of(const std::string& path);
std::string name_in_folder(const std::string& path);

// Whether it is a `.git` at any depth, or is in one.
bool is_in_git_folder(const std::string& path);

}  // namespace egret::sandbox::review
