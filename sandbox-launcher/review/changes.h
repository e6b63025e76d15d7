// What a run did to its workspace, worked out from what it wrote to the overlay.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "sandbox-launcher/review/tree.h"

namespace egret::sandbox::review {

// The workspace as a run found it, by path. It holds no contents.
using Survey = std::map<std::string, FileState>;

// Leaves out what is in the `.git` at the top, and in a folder that cannot be read.
Result<Survey> survey(const Tree& real);

// One path. Only files, links and folders come `after`.
struct Change {
  std::string path;
  FileState before;
  FileState after;
  std::string old_digest;    // Of what was there before, unless that was large or soon gone.
  std::string renamed_from;  // A deleted path that had the same contents, if any.
};

// Sorted by path, so a folder comes before what is in it.
using Changes = std::vector<Change>;

const Change* change_at(const Changes& changes, const std::string& path);

// Whether `path` is of one type and has the same contents in both.
Result<bool> have_same_contents(const std::string& path, const Tree& one, const FileState& in_one,
                                const Tree& other, const FileState& in_other);

// What is in a `.git` that was at the top from the start is no change: see branches.h.
// Once the run `is_over`, whatever it made unreadable in `written` is made readable again.
Result<Changes> find_changes(const Survey& before, const Tree& written, const Tree& real,
                             bool is_over);

}  // namespace egret::sandbox::review
