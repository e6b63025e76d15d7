#include "cli/review/listing.h"

#include <algorithm>
#include <set>

namespace egret::cli {
namespace {

using sandbox::review::Change;
using sandbox::review::Changes;

bool has_changes_below(const Changes& changes, const std::string& folder) {
  const auto next = std::ranges::lower_bound(changes, folder + "/", {}, &Change::path);
  return next != changes.end() && next->path.starts_with(folder + "/");
}

std::string_view kind_of_change(const Change& change, const sandbox::review::Tree& written) {
  const auto& [path, before, after, old_digest, renamed_from] = change;
  if (!before.exists()) return "added";
  if (!after.exists()) return "deleted";
  if ((before.mode & S_IFMT) != (after.mode & S_IFMT)) return "replaced";
  if (after.is_folder()) return "mode";
  if (before.plain_mode() == after.plain_mode() || before.size != after.size) return "modified";
  const auto digest = written.digest(path, after);
  return digest && *digest == old_digest ? "mode" : "modified";
}

}  // namespace

std::vector<ListedChange> list_changes(const Changes& changes,
                                       const sandbox::review::Tree& written) {
  std::set<std::string_view> moved;
  for (const Change& change : changes) moved.insert(change.renamed_from);
  std::vector<ListedChange> listed;
  for (const Change& change : changes) {
    const bool is_plain_folder = (change.before.is_folder() && !change.after.exists()) ||
                                 (change.after.is_folder() && !change.before.exists());
    if (moved.contains(change.path) || (is_plain_folder && has_changes_below(changes, change.path)))
      continue;
    const Change* source = change_at(changes, change.renamed_from);
    listed.push_back(
        {source != nullptr ? "renamed" : kind_of_change(change, written), &change, source});
  }
  return listed;
}

}  // namespace egret::cli
