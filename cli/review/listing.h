// A run's changes as people think of them.
#pragma once

#include <string_view>
#include <vector>

#include "sandbox-launcher/review/changes.h"

namespace egret::cli {

struct ListedChange {
  std::string_view kind;  // added, modified, mode, replaced, renamed or deleted
  const sandbox::review::Change* change = nullptr;
  const sandbox::review::Change* source = nullptr;  // For a rename: the deletion.

  const sandbox::review::FileState& before() const {
    return (source != nullptr ? source : change)->before;
  }
};

// A rename is one entry. A folder that came or went has one only if nothing in it has.
std::vector<ListedChange> list_changes(const sandbox::review::Changes& changes,
                                       const sandbox::review::Tree& written);

}  // namespace egret::cli
