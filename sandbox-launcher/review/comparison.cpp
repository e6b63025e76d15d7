#include "sandbox-launcher/review/comparison.h"

namespace egret::sandbox::review {
namespace {

class Comparer {
 public:
  Comparer(const Changes& changes, const Tree& written, const Tree& real, bool resumes)
      : changes_(changes), written_(written), real_(real), resumes_(resumes) {}

  Result<Comparison> run() {
    for (const Change& change : changes_) EGRET_TRY(weigh(change));
    return std::move(result_);
  }

 private:
  Status weigh(const Change& change) {
    EGRET_ASSIGN(const FileState now, real_.look_at(change.path));
    EGRET_ASSIGN(const bool is_untouched, is_as_before(change, now));
    if (is_untouched || is_half_done(change, now)) {
      result_.steps.push_back({&change, now});
      EGRET_TRY(check_folder_above(change));
      return now.is_folder() && !change.after.is_folder() ? check_emptied(change.path) : Status{};
    }
    EGRET_ASSIGN(const bool is_done, is_as_after(change, now));
    if (is_done) return {};
    const char* deed = !now.exists() ? "removed" : change.before.exists() ? "changed" : "made";
    result_.conflicts.emplace(change.path, deed);
    return {};
  }

  Result<bool> is_as_before(const Change& change, const FileState& now) const {
    const FileState& before = change.before;
    if (before.plain_mode() != now.plain_mode()) return false;
    if (!now.has_contents() || now == before || (resumes_ && has_same_data(before, now)))
      return true;
    if (change.old_digest.empty() || now.size != before.size) return false;
    EGRET_ASSIGN(const std::string digest, real_.digest(change.path, now));
    return digest == change.old_digest;
  }

  // A folder and a file cannot take each other's place in one step, and a new folder gets its mode
  // in a second one. A power loss can leave a new file empty.
  bool is_half_done(const Change& change, const FileState& now) const {
    if (!resumes_ || !change.after.exists()) return false;
    if (!change.before.exists() && now.is_file() && now.size == 0) return true;
    if (change.before.is_folder() == change.after.is_folder()) return false;
    return !now.exists() || (now.is_folder() && change.after.is_folder());
  }

  Result<bool> is_as_after(const Change& change, const FileState& now) const {
    if (now.is_folder() && change.after.is_folder() && !change.before.is_folder()) return true;
    if (now.plain_mode() != change.after.plain_mode()) return false;
    if (!now.has_contents()) return true;
    return have_same_contents(change.path, real_, now, written_, change.after);
  }

  Status check_folder_above(const Change& change) {
    const std::string folder = folder_of(change.path);
    if (!change.after.exists() || change_at(changes_, folder) != nullptr) return {};
    EGRET_ASSIGN(const FileState now, real_.look_at(folder));
    if (!now.is_folder()) result_.conflicts.emplace(folder, now.exists() ? "replaced" : "removed");
    return {};
  }

  Status check_emptied(const std::string& folder) {
    EGRET_ASSIGN(const auto entries, real_.entries_of(folder));
    for (const auto& entry : entries) {
      const std::string path = path_in(folder, entry.first);
      if (change_at(changes_, path) == nullptr) result_.conflicts.emplace(path, "made");
    }
    return {};
  }

  const Changes& changes_;
  const Tree& written_;
  const Tree& real_;
  const bool resumes_;
  Comparison result_;
};

}  // namespace

Result<Comparison> compare(const Changes& changes, const Tree& written, const Tree& real,
                           bool resumes) {
  return Comparer(changes, written, real, resumes).run();
}

bool has_same_data(const FileState& then, const FileState& now) {
  return then.mode == now.mode && then.inode == now.inode && then.size == now.size &&
         then.modified == now.modified;
}

}  // namespace egret::sandbox::review
