#include "sandbox-launcher/review/changes.h"

#include <fcntl.h>
#include <sys/xattr.h>

#include <algorithm>
#include <set>

#include "sandbox-launcher/host_path.h"
#include "sandbox-launcher/overlay.h"

namespace egret::sandbox::review {
namespace {

// A larger file is known by its size and times alone, so that a run soon ends.
constexpr std::uint64_t largest_digested = std::uint64_t{16} << 20;

class ChangeFinder {
 public:
  ChangeFinder(const Survey& before, const Tree& written, const Tree& real, bool is_over)
      : before_(before), written_(written), real_(real), is_over_(is_over) {}

  Result<Changes> run() {
    for (folders_.emplace_back("", false); !folders_.empty();) {
      const auto [folder, is_in_new_folder] = std::move(folders_.back());
      folders_.pop_back();
      EGRET_TRY(read_folder(folder, is_in_new_folder));
    }
    std::ranges::sort(changes_, {}, &Change::path);
    EGRET_TRY(digest_and_pair());
    return std::move(changes_);
  }

 private:
  FileState state_before(const std::string& path) const {
    const auto found = before_.find(path);
    return found != before_.end() ? found->second : FileState{};
  }

  Status read_folder(const std::string& path, bool is_in_new_folder) {
    EGRET_ASSIGN(const Fd folder, written_.open_folder(path));
    char mark = 0;
    const bool is_new = is_in_new_folder ||
                        (::fgetxattr(folder.get(), opaque_attribute, &mark, 1) == 1 && mark == 'y');
    EGRET_ASSIGN(const auto entries, written_.entries_of(path));
    std::set<std::string_view> names;
    for (const auto& [name, state] : entries) {
      names.insert(name);
      const bool is_kept = state.is_folder() || state.has_contents();
      const mode_t mode = state.plain_mode() & 0777;
      if (is_over_ && is_kept && (mode & ~state.mode) != 0 &&
          ::fchmodat(folder.get(), name.c_str(), mode, 0) != 0) {
        return system_error("cannot read {}", shown(path_in(path, name)));
      }
      EGRET_TRY(note(path_in(path, name), is_kept ? state : FileState{}));
      if (state.is_folder()) folders_.emplace_back(path_in(path, name), is_new);
    }
    if (is_new) delete_below(path, names);
    return {};
  }

  Status note(const std::string& path, const FileState& after) {
    if (has_repository_ && (path == ".git" || path.starts_with(".git/"))) return {};
    const FileState before = state_before(path);
    if (before.is_folder() && !after.is_folder()) delete_below(path, {});
    if (before.plain_mode() == after.plain_mode()) {
      if (!after.has_contents()) return {};
      // Opening a file for writing is enough to copy it into the overlay.
      EGRET_ASSIGN(const FileState now, real_.look_at(path));
      const auto same = have_same_contents(path, real_, now, written_, after);
      if (same && *same) return {};
    }
    changes_.push_back({path, before, after});
    return {};
  }

  // All that was in `folder`, but for these names and what is in them.
  void delete_below(const std::string& folder, const std::set<std::string_view>& spared) {
    const std::string start = path_in(folder, "");
    for (auto entry = before_.lower_bound(start);
         entry != before_.end() && entry->first.starts_with(start); ++entry) {
      const std::string_view rest = std::string_view(entry->first).substr(start.size());
      if (!spared.contains(rest.substr(0, rest.find('/'))))
        changes_.push_back({entry->first, entry->second});
    }
  }

  static bool can_be_renamed(const Change& change, const FileState& at, const FileState& other) {
    return at.has_contents() && at.size > 0 && !other.exists() && !is_in_git_folder(change.path);
  }

  // Nothing of the agent's is read unless a file of the operator's has its size.
  Status digest_and_pair() {
    std::set<std::uint64_t> added_sizes;
    for (const Change& change : changes_) {
      if (can_be_renamed(change, change.after, change.before))
        added_sizes.insert(change.after.size);
    }
    std::set<std::uint64_t> deleted_sizes;
    std::multimap<std::string, const Change*> deleted;
    for (Change& change : changes_) {
      const bool may_have_moved = can_be_renamed(change, change.before, change.after) &&
                                  added_sizes.contains(change.before.size);
      if (may_have_moved || change.before.size <= largest_digested) digest_before(change);
      if (!may_have_moved || change.old_digest.empty()) continue;
      deleted_sizes.insert(change.before.size);
      deleted.emplace(key_of(change.before, change.old_digest), &change);
    }
    for (Change& change : changes_) {
      if (!can_be_renamed(change, change.after, change.before) ||
          !deleted_sizes.contains(change.after.size))
        continue;
      EGRET_ASSIGN(const std::string digest, written_.digest(change.path, change.after));
      const auto [first, last] = deleted.equal_range(key_of(change.after, digest));
      if (first == last) continue;
      change.renamed_from = first->second->path;
      deleted.erase(first);
    }
    return {};
  }

  static std::string key_of(const FileState& state, const std::string& digest) {
    return (state.is_link() ? "link " : "file ") + digest;
  }

  // Without a digest, any touch of the file is a conflict, so a failure here loses nothing.
  void digest_before(Change& change) const {
    if (!change.before.has_contents()) return;
    const auto digest = real_.digest(change.path, change.before);
    const auto now = real_.look_at(change.path);
    if (digest && now && *now == change.before) change.old_digest = *digest;
  }

  const Survey& before_;
  const Tree& written_;
  const Tree& real_;
  const bool is_over_;
  const bool has_repository_ = state_before(".git").is_folder();
  std::vector<std::pair<std::string, bool>> folders_;
  Changes changes_;
};

}  // namespace

Result<Survey> survey(const Tree& real) {
  Survey found;
  EGRET_TRY(real.walk("", [&found](const std::string& path, const FileState& state) {
    found.emplace(path, state);
    return path != ".git";
  }));
  return found;
}

const Change* change_at(const Changes& changes, const std::string& path) {
  const auto found = std::ranges::lower_bound(changes, path, {}, &Change::path);
  return found != changes.end() && found->path == path ? &*found : nullptr;
}

Result<bool> have_same_contents(const std::string& path, const Tree& one, const FileState& in_one,
                                const Tree& other, const FileState& in_other) {
  if (!in_one.has_contents() || (in_one.mode & S_IFMT) != (in_other.mode & S_IFMT) ||
      in_one.size != in_other.size)
    return false;
  EGRET_ASSIGN(const std::string first, one.digest(path, in_one));
  EGRET_ASSIGN(const std::string second, other.digest(path, in_other));
  return first == second;
}

Result<Changes> find_changes(const Survey& before, const Tree& written, const Tree& real,
                             bool is_over) {
  if (is_over && ::chmod(written.top().c_str(), S_IRWXU) != 0)
    return system_error("cannot read {}", shown(written.top()));
  auto changes = ChangeFinder(before, written, real, is_over).run();
  if (changes || changes.error().code != ENAMETOOLONG) return changes;
  return error("the agent made a path of over 4,095 bytes, so its changes can only be discarded");
}

}  // namespace egret::sandbox::review
