#include "sandbox-launcher/docker/path_watch.h"

#include <sys/inotify.h>
#include <sys/stat.h>

#include <array>
#include <cstring>

#include "sandbox-launcher/host_path.h"

namespace egret::sandbox::docker {
namespace {

bool user_could_change(const Path& folder) {
  struct stat info {};
  return ::stat(folder.c_str(), &info) != 0 || info.st_uid == ::geteuid() ||
         ::access(folder.c_str(), W_OK) == 0;
}

}  // namespace

Result<PathWatch> PathWatch::start(const std::vector<Path>& paths) {
  PathWatch watch;
  watch.events_.reset(::inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
  if (!watch.events_) return system_error("cannot watch files (see fs.inotify.max_user_instances)");
  for (const Path& path : paths) {
    Path so_far = "/";
    for (const Path& name : path.relative_path()) EGRET_TRY(watch.add(so_far /= name));
  }
  return watch;
}

// From the top down, and each watch before its look, so that no change falls between the two.
Status PathWatch::add(const Path& path) {
  if (!watched_.insert(path).second) return {};
  const Path folder = path.parent_path();
  const int id =
      ::inotify_add_watch(events_.get(), folder.c_str(), IN_CREATE | IN_DELETE | IN_MOVE);
  if (id >= 0) {
    by_name_[{id, path.filename()}] = path;
  } else if (const Error failure = system_error("cannot watch {}", shown(folder));
             failure.code != EACCES || user_could_change(folder)) {
    return failure;
  }
  struct stat info {};
  if (::lstat(path.c_str(), &info) != 0) return system_error("cannot mount {}", shown(path));
  if (S_ISLNK(info.st_mode)) return error("cannot mount {}: it has become a link", shown(path));
  return {};
}

Status PathWatch::check() const {
  std::array<char, std::size_t{64} * 1024> bytes;
  for (;;) {
    const ssize_t size = ::read(events_.get(), bytes.data(), bytes.size());
    if (size < 0) return errno == EAGAIN ? Status{} : system_error("cannot watch files");
    inotify_event event{};
    for (std::size_t at = 0; at < static_cast<std::size_t>(size); at += sizeof event + event.len) {
      std::memcpy(&event, &bytes.at(at), sizeof event);
      if ((event.mask & IN_Q_OVERFLOW) != 0) {
        return error("too many files changed while the container was starting; try again");
      }
      if (event.len == 0) continue;
      const auto changed = by_name_.find({event.wd, &bytes.at(at + sizeof event)});
      if (changed == by_name_.end()) continue;
      return error("{} changed while the container was starting; look at it, and try again",
                   shown(changed->second));
    }
  }
}

}  // namespace egret::sandbox::docker
