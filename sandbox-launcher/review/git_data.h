// Tells git's own records from the rest of a `.git` folder, by their paths alone.
#pragma once

#include <string_view>

namespace egret::sandbox::review {

enum class GitPart {
  none,     // Not in a `.git`.
  object,   // Named after its contents, so one that exists never needs replacing.
  note,     // The index, a log or the like, which git rewrites as it goes.
  meaning,  // Branches, settings, hooks, and whatever is not known.
};

GitPart git_part_of(std::string_view path);

// Whether it is in the `.git` at the top.
constexpr bool is_in_own_repository(std::string_view path) { return path.starts_with(".git/"); }

}  // namespace egret::sandbox::review
