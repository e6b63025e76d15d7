#pragma once

#include <functional>
#include <map>
#include <string>

#include "base/file.h"

namespace egret::sandbox::docker {

// One container's own files, in the state folder. Destroying it removes them.
class RunFolder {
 public:
  // Folders that no live run holds are removed, after a call of `abandoned` with their names.
  static Result<RunFolder> make(const Path& parent,
                                const std::function<void(const std::string&)>& abandoned);
  RunFolder(RunFolder&&) = default;
  RunFolder& operator=(RunFolder&&) = delete;
  ~RunFolder();

  // Unique, and the container's name too.
  std::string name() const { return path_.filename(); }
  const Path& path() const { return path_; }

  // Makes a subfolder of read-only files, and returns its path. `#!` or ELF makes a program.
  Result<Path> add(const std::string& name, const std::map<std::string, std::string>& files) const;

 private:
  RunFolder(Path path, Fd lock) : path_(std::move(path)), lock_(std::move(lock)) {}

  Path path_;
  Fd lock_;
};

}  // namespace egret::sandbox::docker
