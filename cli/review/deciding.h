// Carries out the operator's decision on a run's changes.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cli/review/showing.h"
#include "cli/review/store.h"

namespace egret::cli {

// The changes, less those at or below the `excepted` paths, held against the workspace.
Result<std::unique_ptr<ChangesAtHand>> take_changes_in_hand(
    const ReviewStore& store, const std::vector<std::string>& excepted);

// Each returns the exit status. `store` must be neither busy nor settled.
Result<int> apply_changes(ReviewStore& store, const std::vector<std::string>& excepted,
                          const std::optional<std::string>& commit_message);
Result<int> discard_changes(ReviewStore& store);

}  // namespace egret::cli
