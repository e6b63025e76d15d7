// Marks the changes that something on the host will act on, with no sandbox around it. It goes by
// well-known names, so it draws the eye and promises nothing: any code runs once it is built.
#pragma once

#include <set>
#include <string>
#include <string_view>

#include "sandbox-launcher/review/changes.h"

namespace egret::sandbox::review {

// What a file at this path is, such as "a git hook", or nothing.
std::string_view what_runs(std::string_view path);

// Whether a link at `path` with this text may lead out of the tree.
bool leads_outside(const std::string& path, const std::string& text);

class Hazards {
 public:
  // Also knows the hooks that the workspace's own repository keeps among its files.
  explicit Hazards(const Path& workspace);

  std::string_view what_runs(const Change& change) const;

 private:
  std::set<Path> hooks_;  // Files and folders, relative to the workspace.
};

}  // namespace egret::sandbox::review
