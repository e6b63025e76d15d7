#include "sandbox-launcher/netns/root.h"

#include <fcntl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <span>

#include "sandbox-launcher/host_path.h"
#include "sandbox-launcher/mount_points.h"
#include "sandbox-launcher/netns/covers.h"
#include "sandbox-launcher/netns/kernel_files.h"
#include "sandbox-launcher/netns/mount_calls.h"
#include "sandbox-launcher/overlay.h"

namespace egret::sandbox::netns {
namespace {

constexpr std::uint64_t plain_files = MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV;

Result<Fd> copy_from_host(const Path& source, std::uint64_t attributes) {
  EGRET_ASSIGN(const Fd place, open_place(source));
  return copy_mounts(place, attributes, source);
}

// The folders are named by descriptor, since `:`, `,` and `\` mean something in these options.
Result<Fd> make_overlay(const Mount& mount) {
  EGRET_ASSIGN(const Fd real, open_place(mount.source));
  EGRET_ASSIGN(const Fd written, open_place(mount.changes / written_folder));
  EGRET_ASSIGN(const Fd scratch, open_place(mount.changes / scratch_folder));
  auto overlay = new_file_system("overlay", plain_files,
                                 {{"userxattr", nullptr},
                                  {"lowerdir", own_link_to(real).c_str()},
                                  {"upperdir", own_link_to(written).c_str()},
                                  {"workdir", own_link_to(scratch).c_str()}});
  if (overlay) return overlay;
  return error(
      "{1}: {0}. Nothing may be mounted below that folder, and the state folder must not be on an "
      "overlay or a network file system",
      overlay.error().message, shown(mount.source));
}

Result<Fd> make_memory_mount(const std::map<std::string, std::string>& files, bool writable) {
  EGRET_ASSIGN(Fd folder,
               new_file_system("tmpfs", plain_files, {{"mode", writable ? "1777" : "755"}}));
  for (const auto& [name, contents] : files) {
    const mode_t mode = (writable ? 0600 : 0444) | (contents.starts_with("#!") ? 0100 : 0);
    const Fd file(::openat(folder.get(), name.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, mode));
    if (!file) return system_error("cannot write the sandbox's {}", name);
    EGRET_TRY(write_all(file.get(), contents, name));
  }
  return folder;
}

Result<Fd> make_files_mount(const SandboxPlan& plan) {
  EGRET_ASSIGN(Fd folder, make_memory_mount(plan.files, false));
  EGRET_TRY(make_blanks(folder));
  return folder;
}

Result<Fd> make_mount(const Mount& mount, const SandboxPlan& plan, const Fd& processes) {
  switch (mount.kind) {
    case Mount::Kind::image: break;
    case Mount::Kind::host:
    case Mount::Kind::home:
      if (!mount.changes.empty()) return make_overlay(mount);
      return copy_from_host(mount.source, plain_files | (mount.writable ? 0 : MOUNT_ATTR_RDONLY));
    case Mount::Kind::device:
      // Writing to the device still works. Root's chmod of the host's node does not.
      return copy_from_host(mount.source, MOUNT_ATTR_NOSUID | MOUNT_ATTR_RDONLY);
    case Mount::Kind::memory: return make_memory_mount(mount.contents, mount.writable);
    case Mount::Kind::files: return make_files_mount(plan);
    case Mount::Kind::processes: return Fd(::fcntl(processes.get(), F_DUPFD_CLOEXEC, 0));
    case Mount::Kind::kernel: return new_sysfs();
    case Mount::Kind::terminals:
      return new_file_system("devpts", MOUNT_ATTR_NOSUID | MOUNT_ATTR_NOEXEC,
                             {{"mode", "620"}, {"ptmxmode", "666"}});
  }
  return error("unknown kind of mount at {}", shown(mount.target));
}

Status pivot_into(const Fd& root) {
  // This stacks the old root on the new one, from where it is taken off.
  if (::fchdir(root.get()) != 0 || ::syscall(SYS_pivot_root, ".", ".") != 0 ||
      ::umount2(".", MNT_DETACH) != 0 || ::chdir("/") != 0) {
    return system_error("cannot enter the sandbox's root");
  }
  return {};
}

}  // namespace

Status enter_root(const SandboxPlan& plan, const Fd& processes) {
  // On top of the host's root it is in nobody's way: absolute paths still start underneath.
  EGRET_ASSIGN(const Fd root, make_mount(plan.mounts.front(), plan, processes));
  EGRET_ASSIGN(const Fd host_root, open_place("/"));
  EGRET_TRY(attach(root, host_root, "/"));

  const MountPoints points(plan, root, "/");
  for (const auto& entry : std::span(plan.mounts).subspan(1)) {
    EGRET_ASSIGN(const Fd mount, make_mount(entry, plan, processes));
    EGRET_ASSIGN(const Fd place,
                 points.reach(entry.target, is_folder_place(mount) ? S_IFDIR : S_IFREG));
    if (entry.kind == Mount::Kind::processes && plan.nested) {
      EGRET_TRY(allow_nested_procfs(mount, place));
      continue;
    }
    EGRET_TRY(attach(mount, place, entry.target));
  }
  for (const auto& link : plan.links) EGRET_TRY(points.make_link(link));
  EGRET_TRY(pivot_into(root));

  // These had to be writable until they were filled.
  for (const auto& entry : plan.mounts) {
    if (entry.writable || !entry.source.empty()) continue;
    EGRET_ASSIGN(const Fd mount, open_place(entry.target));
    EGRET_TRY(make_read_only(mount, entry.target));
  }
  return {};
}

}  // namespace egret::sandbox::netns
