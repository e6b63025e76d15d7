#include "sandbox-launcher/home_files.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/crypto.h"
#include "sandbox-launcher/host_path.h"
#include "sandbox-launcher/mount_points.h"

namespace egret::sandbox {

// The private HOME is as an agent left it, so no link in it is followed.
Status write_home_files(const SandboxPlan& plan) {
  for (const auto& [path, text] : plan.home_files) {
    const Mount& home = plan.mount_holding(path);
    EGRET_ASSIGN(const Fd top, open_file(home.source, O_PATH | O_DIRECTORY));
    const MountPoints places(plan, top, home.target);
    EGRET_TRY(places.reach(path, S_IFREG));
    EGRET_ASSIGN(const Fd folder, places.reach(path.parent_path(), S_IFDIR));

    const std::string draft = ".egret-" + random_hex(16);
    const Fd file(
        ::openat(folder.get(), draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    if (!file) return system_error("cannot write {} in the sandbox", shown(path));
    EGRET_TRY(write_all(file.get(), text, shown(path)));
    if (::renameat(folder.get(), draft.c_str(), folder.get(), path.filename().c_str()) != 0) {
      return system_error("cannot replace {} in the sandbox", shown(path));
    }
  }
  return {};
}

}  // namespace egret::sandbox
