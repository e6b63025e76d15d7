// Following paths and patterns on a file system that an agent may have had its hands on.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/file.h"
#include "sandbox-launcher/plan.h"

namespace egret::sandbox {

struct Resolved {
  Path path;                // With no symbolic link in it. What does not exist is kept as written.
  std::vector<Link> links;  // Those that were followed on the way.
  bool exists = true;

  std::optional<Path> locked;  // A folder that barred the way: see is_locked().
};

Resolved resolve(const Path& absolute);

// Whether the user owns `path` but may not look into it. An agent could have set that mode to keep
// what is there from being covered, and could set it back. So it stops a run.
bool is_locked(const Path& path);
Error locked_error(const Path& path);

struct Expansion {
  std::vector<Path> matches;
  std::optional<Path> locked;  // As in Resolved.
};

// The paths that `pattern` stands for, in which `*` is any part of a name. Names without one are
// taken as they are, so a match need not exist.
Expansion expand(const Path& pattern);

// What is left of `path` below `folder` (empty for the folder itself), if it is there at all.
std::optional<Path> below(const Path& path, const Path& folder);

// The same for a pattern: what is left of it, if its first names match all of `folder`.
std::optional<Path> pattern_below(const Path& pattern, const Path& folder);

// Whether `pattern` matches `path` or one of the folders that hold it.
bool pattern_covers(const Path& pattern, const Path& path);

// `folder / rest`, with no trailing slash if `rest` is empty.
Path joined(const Path& folder, const Path& rest);

// Opens `path` as a place (O_PATH). A link at its end is opened itself, and one before that is an
// error (ELOOP). A relative path starts at `folder`.
Result<Fd> open_place(const Path& path, int folder = -1);
bool is_folder_place(const Fd& place);

// Whether open_place() failed because there is nothing at the path, or nothing that the agent could
// reach by it. Where a link is in the way, the plan has a cover for what it leads to.
bool means_absent(int code);

// These follow symbolic links, and say no on any failure.
bool is_present(const Path& path);
bool is_folder(const Path& path);
bool is_file(const Path& path);

// `path`, safe to print.
std::string shown(const Path& path);

}  // namespace egret::sandbox
