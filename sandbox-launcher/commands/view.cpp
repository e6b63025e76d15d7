#include "sandbox-launcher/commands/view.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

#include <ctime>
#include <set>

#include "base/text.h"
#include "sandbox-launcher/host_path.h"

namespace egret::sandbox::commands {
namespace {

constexpr std::size_t start_bytes = 1024;

Fd place_inside(const Fd& root, const Path& path) {
  // The kernel gives up on `..` if anything on the machine is renamed meanwhile.
  constexpr int most_tries = 16;
  const open_how how{.flags = O_PATH | O_CLOEXEC,
                     .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
  for (int tries = 1;; ++tries) {
    Fd place(static_cast<int>(::syscall(SYS_openat2, root.get(), path.c_str(), &how, sizeof how)));
    if (place || errno != EAGAIN || tries == most_tries) return place;
  }
}

// Empty if it cannot be told.
Path path_inside(const Fd& place) {
  std::error_code ignored;
  return std::filesystem::read_symlink(own_link_to(place), ignored);
}

std::optional<struct stat> facts_of_file(const Fd& place) {
  struct stat info {};
  if (::fstat(place.get(), &info) != 0 || !S_ISREG(info.st_mode)) return std::nullopt;
  return info;
}

bool are_one_file(const Fd& left, const Fd& right) {
  const auto one = facts_of_file(left);
  const auto other = facts_of_file(right);
  return one && other && one->st_dev == other->st_dev && one->st_ino == other->st_ino;
}

// The kernel's own files can block a reader, or show egret what they would not show the agent.
Fd open_to_read(const Fd& place) {
  struct statfs system {};
  if (!facts_of_file(place) || ::fstatfs(place.get(), &system) != 0 ||
      system.f_type == PROC_SUPER_MAGIC || system.f_type == SYSFS_MAGIC) {
    return {};
  }
  return Fd(::open(own_link_to(place).c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
}

std::string bytes_at(const Fd& file, off_t offset, std::size_t size) {
  std::string bytes(size, '\0');
  const ssize_t count = ::pread(file.get(), bytes.data(), size, offset);
  bytes.resize(static_cast<std::size_t>(std::max(count, ssize_t{0})));
  return bytes;
}

bool is_copy_of(const Fd& place, const Originals::Original& original) {
  constexpr off_t step = 65536;
  if (are_one_file(place, original.place)) return true;
  const Fd one = open_to_read(place);
  const Fd other = open_to_read(original.place);
  if (!other) return false;
  if (!one) return true;  // It has that very size, and is kept from being read.
  for (off_t offset = 0; offset < original.size; offset += step) {
    if (bytes_at(one, offset, step) != bytes_at(other, offset, step)) return false;
  }
  return true;
}

// Which program it is depends on the name that it is called by, so its bytes tell nothing. The
// shims of pyenv and its kin are all copies of one such script.
bool goes_by_its_name(const Fd& place) {
  const std::string name = path_inside(place).filename();
  if (name.starts_with("busybox") || name.starts_with("toybox")) return true;
  const std::string start = bytes_at(open_to_read(place), 0, start_bytes);
  return start.starts_with("#!") && contains(start, "${0##*/}");
}

}  // namespace

const std::vector<Originals::Original>& Originals::find(const Rules& rules, const SandboxPlan& plan,
                                                        const Fd& root) {
  const auto now = std::chrono::steady_clock::now();
  const auto search_path = plan.environment.find("PATH");
  if ((looked_ && now - *looked_ < std::chrono::seconds(1)) ||
      search_path == plan.environment.end()) {
    return found_;
  }
  looked_ = now;
  found_.clear();
  std::set<std::string> names;
  for (const auto* list : {&rules.ask, &rules.deny}) {
    for (const Rule& rule : *list) {
      if (!contains(rule.words.front(), "*")) names.insert(rule.words.front());
    }
  }
  // Every folder counts, since the first may hold only a shim.
  for (const Path folder : split(search_path->second, ':')) {
    if (!folder.is_absolute()) continue;
    for (const std::string& name : names) {
      Fd place = place_inside(root, folder / name);
      if (const auto info = facts_of_file(place);
          info && info->st_size > 0 && !goes_by_its_name(place)) {
        found_.push_back({name, folder, std::move(place), info->st_size});
      }
    }
  }
  return found_;
}

std::vector<std::string> View::names_of(const Path& program, std::string_view called_as) {
  const Fd named = program.empty() ? Fd() : place_inside(root_, program);
  const Fd& place = program.empty() ? program_ : named;
  std::vector<std::string> names;
  const auto info = facts_of_file(place);
  if (!info) return names;
  if (named) names.push_back(path_inside(named).filename());
  for (const Originals::Original& original : originals_) {
    if (original.size != info->st_size || std::ranges::count(names, original.name) > 0) continue;
    // One file may be many programs, through links. Beside each other, those go by their names.
    const bool is_sibling =
        called_as != original.name &&
        are_one_file(place_inside(root_, original.folder / called_as), original.place);
    if (!is_sibling && is_copy_of(place, original)) names.push_back(original.name);
  }
  return names;
}

std::string View::start_of(const Path& file) {
  return bytes_at(file.empty() ? open_to_read(program_) : open_to_read(place_inside(root_, file)),
                  0, start_bytes);
}

Path View::real_folder(const Path& folder) {
  if (folder.native() == last_folder_) return last_real_folder_;
  // A longer path leads nowhere, and must not take long to find that out.
  constexpr int most_missing_names = 32;
  Path found = folder;
  Path missing;
  Fd place = place_inside(root_, found);
  for (int i = 0; !place && i < most_missing_names && found.has_relative_path(); ++i) {
    missing = found.filename() / missing;
    found = found.parent_path();
    place = place_inside(root_, found);
  }
  const Path real = place ? path_inside(place) : Path();
  Path whole = (real.empty() ? folder : real / missing).lexically_normal();
  if (!whole.has_filename()) whole = whole.parent_path();
  last_folder_ = folder.native();
  return last_real_folder_ = whole;
}

bool View::is_outside(const Path& real) const {
  if (is_within(real, plan_.workspace)) return false;
  const auto is_lasting_and_below = [&real](const Mount& mount) {
    return mount.writable && !mount.source.empty() && is_within(mount.target, real);
  };
  return plan_.mount_holding(real).kind != Mount::Kind::memory ||
         std::ranges::any_of(plan_.mounts, is_lasting_and_below);
}

std::chrono::nanoseconds View::time_worked() {
  timespec time{};
  ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

bool View::is_out_of_time() const {
  constexpr std::chrono::seconds longest_look{5};
  return time_worked() - began_ > longest_look;
}

Path View::home() const {
  const auto found = plan_.environment.find("HOME");
  return found != plan_.environment.end() ? found->second : "/";
}

}  // namespace egret::sandbox::commands
