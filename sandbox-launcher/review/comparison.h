// Holds a run's changes against the workspace as it is now. It changes nothing.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "sandbox-launcher/review/changes.h"

namespace egret::sandbox::review {

struct Comparison {
  struct Step {
    const Change* change = nullptr;
    FileState now;
  };

  std::vector<Step> steps;  // The changes that are yet to be made, in their order.
  std::map<std::string, std::string> conflicts;  // What the host has done, by path.
};

// With `resumes`, an earlier apply() of these changes may have stopped at any point.
Result<Comparison> compare(const Changes& changes, const Tree& written, const Tree& real,
                           bool resumes);

// Whether nothing has written or replaced the file between the two looks. Removing another link to
// it does not count.
bool has_same_data(const FileState& then, const FileState& now);

}  // namespace egret::sandbox::review
