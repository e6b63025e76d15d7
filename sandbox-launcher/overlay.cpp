#include "sandbox-launcher/overlay.h"

#include <sys/stat.h>
#include <sys/xattr.h>

#include "sandbox-launcher/host_path.h"

namespace egret::sandbox {

Status make_overlay_folders(const Path& changes, const Path& real) {
  const Path written = changes / written_folder;
  const Path scratch = changes / scratch_folder;
  EGRET_TRY(make_private_folder(written));
  EGRET_TRY(make_private_folder(scratch));
  // The kernel would mount all the same, and fail only when a folder is replaced.
  if (::setxattr(scratch.c_str(), "user.egret", "", 0, 0) != 0) {
    return error(
        "{} cannot hold an overlay, since its file system has no extended attributes; set "
        "EGRET_HOME to a folder on ext4, XFS or Btrfs",
        shown(changes.parent_path()));
  }
  // The top of an overlay has this folder's mode.
  struct stat info {};
  if (::stat(real.c_str(), &info) != 0 ||
      ::chmod(written.c_str(), (info.st_mode & 0777) | S_IRWXU) != 0) {
    return system_error("cannot make an overlay for {}", shown(real));
  }
  return {};
}

}  // namespace egret::sandbox
