// The operator's git, in a workspace that may hold an agent's files. It runs nothing from there.
#pragma once

#include <string>
#include <vector>

#include "base/file.h"

namespace egret::cli {

class HostGit {
 public:
  // Call it before the changes are applied, which could put others in the place of git and its
  // repository.
  static Result<HostGit> find(const Path& workspace);

  // The same git with one more variable, as `NAME=VALUE`.
  HostGit with(const std::string& variable) const;

  // The same git, but it fails on a file that has a filter, which it would else take as it is.
  HostGit minding_filters() const;

  // What git prints, less the last newline. The error's code is its exit status, and it has said
  // why.
  Result<std::string> ask(std::vector<std::string> arguments, std::string_view input = {}) const;

  // Each stream is left at its start.
  Status run(std::vector<std::string> arguments, const Fd& input, const Fd& output) const;

 private:
  Status turn_filters_off();

  Path program_;
  std::vector<std::string> first_arguments_;
  std::vector<std::string> environment_;
  std::vector<std::string> filters_;  // As `filter.NAME`.
};

// A nameless file, at its start.
Result<Fd> file_in_memory(std::string_view contents);

}  // namespace egret::cli
