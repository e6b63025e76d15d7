#include "sandbox-launcher/review/apply.h"

#include <fcntl.h>
#include <sys/sendfile.h>

#include "sandbox-launcher/host_path.h"

namespace egret::sandbox::review {
namespace {

// Holes stay holes, or a file that cost the agent nothing could fill the disk.
bool copy_data(const Fd& from, const Fd& to, std::uint64_t size) {
  for (off_t at = 0; (at = ::lseek(from.get(), at, SEEK_DATA)) >= 0;) {
    const off_t end = ::lseek(from.get(), at, SEEK_HOLE);
    if (end < 0 || ::lseek(to.get(), at, SEEK_SET) < 0) return false;
    while (at < end) {
      if (::sendfile(to.get(), from.get(), &at, static_cast<std::size_t>(end - at)) <= 0)
        return false;
    }
  }
  return errno == ENXIO && ::ftruncate(to.get(), static_cast<off_t>(size)) == 0;
}

// Lets its owner change a folder's entries for a while, as the agent must have done.
class Unlocked {
 public:
  explicit Unlocked(const Fd& folder) : folder_(folder) {
    struct stat info {};
    if (::fstat(folder.get(), &info) == 0 && (info.st_mode & S_IWUSR) == 0 &&
        ::fchmod(folder.get(), info.st_mode | S_IWUSR) == 0)
      mode_ = info.st_mode;
  }
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;
  ~Unlocked() {
    if (mode_ != 0) ::fchmod(folder_.get(), mode_);
  }

 private:
  const Fd& folder_;
  mode_t mode_ = 0;
};

class Applier {
 public:
  using Step = Comparison::Step;

  Applier(const Tree& written, const Tree& real, const std::string& draft_name)
      : written_(written), real_(real), draft_(draft_name.c_str()) {}

  static bool needs_clearing(const Step& step) {
    const FileState& after = step.change->after;
    return step.now.exists() && (!after.exists() || after.is_folder() != step.now.is_folder());
  }

  Status clear(const Step& step) const {
    const std::string& path = step.change->path;
    EGRET_TRY(check_unchanged(path, step.now));
    EGRET_ASSIGN(const Fd folder, real_.open_folder(folder_of(path)));
    const Unlocked unlocked(folder);
    const int flags = step.now.is_folder() ? AT_REMOVEDIR : 0;
    if (::unlinkat(folder.get(), name_in_folder(path).c_str(), flags) == 0) return {};
    return system_error("cannot remove {}", shown(path));
  }

  Status make(const Step& step) const {
    const Change& change = *step.change;
    EGRET_ASSIGN(const Fd folder, real_.open_folder(folder_of(change.path)));
    const Unlocked unlocked(folder);
    if (change.after.is_folder()) return make_folder(change, folder);
    ::unlinkat(folder.get(), draft_, 0);
    Status made = change.after.is_link() ? draft_link(change, folder) : draft_file(change, folder);
    if (made) made = check_unchanged(change.path, needs_clearing(step) ? FileState{} : step.now);
    const std::string name = name_in_folder(change.path);
    if (made && ::renameat(folder.get(), draft_, folder.get(), name.c_str()) != 0)
      made = system_error("cannot write {}", shown(change.path));
    if (!made) ::unlinkat(folder.get(), draft_, 0);
    return made;
  }

 private:
  Status check_unchanged(const std::string& path, const FileState& then) const {
    EGRET_ASSIGN(const FileState now, real_.look_at(path));
    if (then.is_folder() ? now.is_folder() : has_same_data(then, now)) return {};
    return error("{} has changed just now", shown(path));
  }

  // It keeps a set-group-id bit that the operator gave it or the folder above.
  Status make_folder(const Change& change, const Fd& above) const {
    if (::mkdirat(above.get(), name_in_folder(change.path).c_str(), S_IRWXU) != 0 &&
        errno != EEXIST)
      return system_error("cannot make {}", shown(change.path));
    EGRET_ASSIGN(const Fd folder, real_.open_folder(change.path));
    struct stat info {};
    if (::fstat(folder.get(), &info) != 0 ||
        ::fchmod(folder.get(), (info.st_mode & 07000) | (change.after.plain_mode() & 0777)) != 0)
      return system_error("cannot set the mode of {}", shown(change.path));
    return {};
  }

  Status draft_link(const Change& change, const Fd& folder) const {
    EGRET_ASSIGN(const std::string text, written_.contents(change.path, change.after));
    if (::symlinkat(text.c_str(), folder.get(), draft_) == 0) return {};
    return system_error("cannot write {}", shown(change.path));
  }

  // Where the rename loses nothing, one sync at the end will do.
  Status draft_file(const Change& change, const Fd& folder) const {
    EGRET_ASSIGN(const Fd source, written_.open_file(change.path));
    const Fd draft(::openat(folder.get(), draft_, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    if (draft && copy_data(source, draft, change.after.size) &&
        ::fchmod(draft.get(), change.after.plain_mode() & 0777) == 0 &&
        (!change.before.exists() || ::fdatasync(draft.get()) == 0))
      return {};
    return system_error("cannot write {}", shown(change.path));
  }

  const Tree& written_;
  const Tree& real_;
  const char* draft_;
};

}  // namespace

Status apply(const Comparison& comparison, const Tree& written, const Tree& real,
             const std::string& draft_name) {
  const Applier applier(written, real, draft_name);
  for (std::size_t left = comparison.steps.size(); left > 0; --left) {
    const Applier::Step& step = comparison.steps[left - 1];
    if (Applier::needs_clearing(step)) EGRET_TRY(applier.clear(step));
  }
  for (const Applier::Step& step : comparison.steps) {
    if (step.change->after.exists()) EGRET_TRY(applier.make(step));
  }
  EGRET_ASSIGN(const Fd top, real.open_folder(""));
  if (::syncfs(top.get()) != 0) return system_error("cannot sync {}", shown(real.top()));
  return {};
}

}  // namespace egret::sandbox::review
