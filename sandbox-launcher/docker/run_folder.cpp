#include "sandbox-launcher/docker/run_folder.h"

#include <fcntl.h>
#include <sys/file.h>

#include "base/crypto.h"
#include "sandbox-launcher/host_path.h"

namespace egret::sandbox::docker {
namespace {

constexpr std::string_view container_prefix = "egret-";

Result<Fd> hold_folder(const Path& path) {
  EGRET_ASSIGN(Fd folder, open_file(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW));
  if (::flock(folder.get(), LOCK_EX | LOCK_NB) != 0)
    return system_error("cannot lock {}", shown(path));
  return folder;
}

void remove_folder(const Path& path) {
  std::error_code ignored;  // The next run tries again.
  std::filesystem::remove_all(path, ignored);
}

}  // namespace

Result<RunFolder> RunFolder::make(const Path& parent,
                                  const std::function<void(const std::string&)>& abandoned) {
  EGRET_TRY(make_private_folder(parent));
  // So that no folder is seen between its making and its locking.
  EGRET_ASSIGN(const Fd turn, lock_file(parent / "lock"));
  for (const std::string& name : names_in(parent)) {
    if (!name.starts_with(container_prefix) || !hold_folder(parent / name)) continue;
    abandoned(name);
    remove_folder(parent / name);
  }
  Path path = parent / (std::string(container_prefix) + random_hex(16));
  EGRET_TRY(make_private_folder(path));
  EGRET_ASSIGN(Fd lock, hold_folder(path));
  return RunFolder(std::move(path), std::move(lock));
}

RunFolder::~RunFolder() {
  if (lock_) remove_folder(path_);
}

Result<Path> RunFolder::add(const std::string& name,
                            const std::map<std::string, std::string>& files) const {
  const Path folder = path_ / name;
  EGRET_TRY(make_private_folder(folder));
  for (const auto& [file_name, contents] : files) {
    const bool is_program = contents.starts_with("#!") || contents.starts_with("\177ELF");
    EGRET_ASSIGN(const Fd file, open_file(folder / file_name, O_WRONLY | O_CREAT | O_EXCL,
                                          is_program ? 0555 : 0444));
    EGRET_TRY(write_all(file.get(), contents, shown(folder / file_name)));
  }
  return folder;
}

}  // namespace egret::sandbox::docker
