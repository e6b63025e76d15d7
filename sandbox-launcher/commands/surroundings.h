#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/file.h"

namespace egret::sandbox::commands {

// What matching needs to know of the sandbox's files. Every path is absolute, and inside.
class Surroundings {
 public:
  virtual ~Surroundings() = default;

  // The names that a program has besides that in its path: the one that links lead to, and those of
  // the programs on PATH that it is a copy of. An empty path is the program that is being started.
  virtual std::vector<std::string> names_of(const Path& program, std::string_view called_as) = 0;

  // The first bytes of a regular file, or none. An empty path means the same as above.
  virtual std::string start_of(const Path& file) = 0;

  // With no symbolic link in it, as far as it exists.
  virtual Path real_folder(const Path& folder) = 0;

  // Whether it is neither in the workspace, nor in a folder that the sandbox has in memory.
  virtual bool is_outside(const Path& real) const = 0;

  virtual Path home() const = 0;

  // The agent chooses how many paths there are and how long, and every other start waits meanwhile.
  virtual bool is_out_of_time() const = 0;
};

}  // namespace egret::sandbox::commands
