#include "sandbox-launcher/netns/covers.h"

#include <fcntl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "sandbox-launcher/host_path.h"
#include "sandbox-launcher/netns/mount_calls.h"

namespace egret::sandbox::netns {
namespace {

std::string blank_name(Cover::Kind kind, bool folder) {
  return fmt::format(".{}-{}", kind == Cover::Kind::unreadable ? "unreadable" : "empty",
                     folder ? "folder" : "file");
}

Result<bool> is_covered(const Fd& place, Cover::Kind kind, const Path& path) {
  struct statx info {};
  struct statvfs mount {};
  struct statx files {};
  if (::statx(place.get(), "", AT_EMPTY_PATH, STATX_TYPE, &info) != 0 ||
      ::fstatvfs(place.get(), &mount) != 0 ||
      ::statx(AT_FDCWD, Path(files_folder).c_str(), 0, STATX_TYPE, &files) != 0) {
    return system_error("cannot examine {}", shown(path));
  }
  // Ours already, or in a folder that is.
  if (info.stx_dev_major == files.stx_dev_major && info.stx_dev_minor == files.stx_dev_minor) {
    return true;
  }
  if ((info.stx_attributes & STATX_ATTR_MOUNT_ROOT) == 0) return false;
  return kind == Cover::Kind::pinned ||
         (kind == Cover::Kind::read_only && (mount.f_flag & ST_RDONLY) != 0);
}

Result<Fd> make_cover(const Cover& cover, const Fd& place, const Path& path) {
  if (cover.kind == Cover::Kind::pinned) return copy_mounts(place, 0, path);
  if (cover.kind == Cover::Kind::read_only) return copy_mounts(place, MOUNT_ATTR_RDONLY, path);
  const std::string name = cover.kind == Cover::Kind::replaced
                               ? cover.file
                               : blank_name(cover.kind, is_folder_place(place));
  EGRET_ASSIGN(const Fd source, open_place(Path(files_folder) / name));
  return copy_mounts(source, MOUNT_ATTR_RDONLY, path);
}

bool is_still_at(const Fd& place, const Path& path) {
  struct stat then {};
  struct stat now {};
  return ::fstat(place.get(), &then) == 0 && ::lstat(path.c_str(), &now) == 0 &&
         then.st_dev == now.st_dev && then.st_ino == now.st_ino;
}

Status cover_path(const Cover& cover, const Path& path) {
  const auto place = open_place(path);
  if (!place) return means_absent(place.error().code) ? Status{} : place.error();
  EGRET_ASSIGN(const bool covered, is_covered(*place, cover.kind, path));
  if (covered) return {};
  const auto mount = make_cover(cover, *place, path);
  Status attached = mount ? attach(*mount, *place, path) : mount.error();
  // If it was removed just now, whatever takes its name brings another call.
  return attached || is_still_at(*place, path) ? attached : Status{};
}

}  // namespace

Status make_blanks(const Fd& folder) {
  for (const auto kind : {Cover::Kind::empty, Cover::Kind::unreadable}) {
    const mode_t mode = kind == Cover::Kind::empty ? 0555 : 0;
    if (::mkdirat(folder.get(), blank_name(kind, true).c_str(), mode) != 0 ||
        ::mknodat(folder.get(), blank_name(kind, false).c_str(), S_IFREG | (mode & 0444), 0) != 0) {
      return system_error("cannot make the files that hide others");
    }
  }
  return {};
}

Status apply_cover(const Cover& cover) {
  for (const auto& path : cover.is_pattern ? expand(cover.path).matches : std::vector{cover.path}) {
    EGRET_TRY(cover_path(cover, path));
  }
  return {};
}

}  // namespace egret::sandbox::netns
