// Prints a run's changes. Nothing here writes to the workspace.
#pragma once

#include "sandbox-launcher/review/branches.h"
#include "sandbox-launcher/review/comparison.h"

namespace egret::cli {

struct ChangesAtHand {
  std::string run;
  sandbox::review::Changes changes;
  sandbox::review::Branches branches;
  sandbox::review::Tree written;
  sandbox::review::Tree real;
  sandbox::review::Comparison comparison;
};

Status print_changes(const ChangesAtHand& at_hand, bool as_json);

// Against the workspace as it is now. Returns whether it left out no file for its size.
Result<bool> print_patch(const ChangesAtHand& at_hand);

void say_conflicts(const sandbox::review::Comparison& comparison);

}  // namespace egret::cli
