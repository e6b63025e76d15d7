#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/file.h"

namespace egret::sandbox {

// What the guarded files held before any live run could write them. A run that went by the files
// alone could take another agent's change, in the moment before it is undone, for the operator's.
//
// Each baseline is a file in the state folder, and counts only while some run has a lock on it.
class GitBaselines {
 public:
  using Text = std::optional<std::string>;  // None if there is no such file.

  // Call it while the host's paths can still be reached.
  static Result<GitBaselines> open(const Path& folder);

  // The baseline that live runs have under `key`, or else `current`, which becomes that.
  Result<Text> join(const std::string& key, const Text& current);

  // Lets go of this run's baselines, and removes those that no other run has.
  void leave();

 private:
  Result<Fd> take_turn() const;
  bool remove_if_unused(const std::string& key) const;

  Fd folder_;
  std::vector<std::pair<std::string, Fd>> held_;
};

}  // namespace egret::sandbox
