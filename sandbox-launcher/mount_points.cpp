#include "sandbox-launcher/mount_points.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <array>
#include <climits>

#include "base/crypto.h"
#include "sandbox-launcher/host_path.h"

namespace egret::sandbox {
namespace {

// The private HOME is as an agent left it, perhaps with a link where a mount is to go.
Status move_aside(const Fd& folder, const Path& path) {
  const std::string name = path.filename();
  const std::string aside = name + ".displaced-" + random_hex(8);
  if (::renameat(folder.get(), name.c_str(), folder.get(), aside.c_str()) != 0 && errno != ENOENT) {
    return system_error("cannot make room for {} in the sandbox", shown(path));
  }
  return {};
}

}  // namespace

Result<Fd> MountPoints::reach(const Path& path, mode_t type) const {
  if (path == top_path_) return open_place(".", top_.get());
  if (auto place = open_place(path.lexically_relative(top_path_), top_.get())) {
    struct stat info {};
    const bool fits = ::fstat(place->get(), &info) == 0 && !S_ISLNK(info.st_mode) &&
                      S_ISDIR(info.st_mode) == S_ISDIR(type);
    if (fits) return place;
  }
  const Mount& holder = plan_.mount_holding(path.parent_path());
  if (!holder.is_private()) {
    return error("cannot mount at {}: there is no such {} in {}, and egret makes nothing there",
                 shown(path), S_ISDIR(type) ? "folder" : "file", shown(holder.target));
  }
  return make(path, type);
}

Status MountPoints::make_link(const Link& link) const {
  EGRET_ASSIGN(const Fd folder, reach(link.path.parent_path(), S_IFDIR));
  EGRET_TRY(ensure_link(folder, link));
  return {};
}

// Another run with the same HOME may be doing the same.
Result<Fd> MountPoints::make(const Path& path, mode_t type) const {
  EGRET_ASSIGN(const Fd folder, reach(path.parent_path(), S_IFDIR));
  const std::string name = path.filename();
  struct stat info {};
  if (::fstatat(folder.get(), name.c_str(), &info, AT_SYMLINK_NOFOLLOW) == 0 &&
      (info.st_mode & S_IFMT) != type) {
    EGRET_TRY(move_aside(folder, path));
  }
  const int made = S_ISDIR(type) ? ::mkdirat(folder.get(), name.c_str(), 0755)
                                 : ::mknodat(folder.get(), name.c_str(), S_IFREG | 0644, 0);
  if (made != 0 && errno != EEXIST) {
    return system_error("cannot make {} in the sandbox", shown(path));
  }
  return open_place(name, folder.get());
}

Result<bool> ensure_link(const Fd& folder, const Link& link) {
  const std::string name = link.path.filename();
  const auto is_there = [&] {
    std::array<char, PATH_MAX> text{};
    return ::readlinkat(folder.get(), name.c_str(), text.data(), text.size() - 1) > 0 &&
           link.text.native() == text.data();
  };
  const auto made = [&] {
    return ::symlinkat(link.text.c_str(), folder.get(), name.c_str()) == 0 || is_there();
  };
  if (is_there()) return false;
  if (made()) return true;
  EGRET_TRY(move_aside(folder, link.path));
  if (!made()) return system_error("cannot make the link {} in the sandbox", shown(link.path));
  return true;
}

}  // namespace egret::sandbox
