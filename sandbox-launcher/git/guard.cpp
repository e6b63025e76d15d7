#include "sandbox-launcher/git/guard.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "base/crypto.h"
#include "sandbox-launcher/git/review.h"
#include "sandbox-launcher/host_path.h"

namespace egret::sandbox {
namespace {

// A regular file's text, or nothing if there is no file. Never waits, and follows no link.
Result<std::optional<std::string>> read_guarded(const Path& path) {
  const auto file = open_file(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);
  if (!file && file.error().code == ENOENT) return std::nullopt;
  if (!file) return file.error();
  struct stat info {};
  if (::fstat(file->get(), &info) != 0 || !S_ISREG(info.st_mode)) {
    return error("{} is not a regular file", shown(path));
  }
  EGRET_ASSIGN(const Secret text, read_secret(file->get(), shown(path), max_git_config_bytes));
  return std::string(text.reveal());
}

bool is_read_only_here(const Path& path) {
  struct statvfs mount {};
  return ::statvfs(path.c_str(), &mount) == 0 && (mount.f_flag & ST_RDONLY) != 0;
}

// The same in every run, wherever the folder is mounted.
Result<std::string> baseline_key(const Fd& folder, const Path& file) {
  struct stat info {};
  if (::fstat(folder.get(), &info) != 0) return system_error("cannot examine {}", shown(file));
  return fmt::format("{}-{}-{}", info.st_dev, info.st_ino, file.filename().native());
}

Status put_back(const Path& path, const std::optional<std::string>& text, mode_t mode) {
  struct stat info {};
  if (::lstat(path.c_str(), &info) == 0 && S_ISDIR(info.st_mode) &&
      ::rename(path.c_str(), (path.native() + ".displaced-" + random_hex(8)).c_str()) != 0) {
    return system_error("cannot move {} away", shown(path));
  }
  if (text) return replace_file(path, *text, mode);
  if (::unlink(path.c_str()) != 0 && errno != ENOENT) {
    return system_error("cannot remove {}", shown(path));
  }
  return {};
}

}  // namespace

Status GitGuard::make_hooks_folders(const std::vector<Path>& git_folders) {
  for (const auto& folder : git_folders) {
    // Where this fails for want of rights, the agent cannot make one either.
    if (!is_present(folder / "commondir") && ::mkdir((folder / "hooks").c_str(), 0777) != 0 &&
        errno != EEXIST && errno != EACCES && errno != EROFS && errno != ENOENT) {
      return system_error("cannot make {}", shown(folder / "hooks"));
    }
  }
  return {};
}

Result<GitGuard> GitGuard::start(const std::vector<Path>& git_folders, GitBaselines& baselines) {
  GitGuard guard;
  for (const auto& folder : git_folders) {
    if (!is_folder(folder)) continue;  // It is in a hidden one.
    for (const char* name : {"config", "config.worktree", "commondir"}) {
      File file{.path = folder / name};
      EGRET_ASSIGN(file.folder, open_file(folder, O_PATH | O_DIRECTORY));
      struct stat info {};
      if (::lstat(file.path.c_str(), &info) == 0) {
        if (S_ISLNK(info.st_mode)) continue;  // The plan makes it read-only instead.
        file.mode = info.st_mode & 0777;
      }
      EGRET_ASSIGN(file.accepted, read_guarded(file.path));
      // A hidden file reads as empty, which no other run must take for the truth.
      if (!is_read_only_here(file.path)) {
        EGRET_ASSIGN(const std::string key, baseline_key(file.folder, file.path));
        EGRET_ASSIGN(file.accepted, baselines.join(key, file.accepted));
      }
      guard.files_.push_back(std::move(file));
    }
  }
  return guard;
}

Result<std::vector<std::string>> GitGuard::check() {
  std::vector<std::string> undone;
  std::optional<Error> failure;  // One file that cannot be put back must not shield the others.
  for (auto& file : files_) {
    const auto fault = check(file);
    if (!fault) {
      failure =
          error("{}; look at {} before you run git there", fault.error().message, shown(file.path));
    } else if (*fault) {
      undone.push_back(
          fmt::format("undid a change to {} ({}): it could make git run a program on the host",
                      shown(file.path), **fault));
    }
  }
  if (failure) return *failure;
  return undone;
}

Result<std::optional<std::string>> GitGuard::check(File& file) {
  if (::fchdir(file.folder.get()) != 0) return system_error("cannot enter the repository");
  const Path name = file.path.filename();
  const auto found = read_guarded(name);
  if (found && *found == file.accepted) return std::nullopt;
  // The host has removed this worktree or submodule. The agent cannot: the folder is pinned.
  struct stat folder {};
  if (::fstat(file.folder.get(), &folder) == 0 && folder.st_nlink == 0) return std::nullopt;

  std::string fault = found ? "another repository's settings" : "not a plain file";
  if (found && name != "commondir") {
    auto correction = review_git_config(file.accepted.value_or(""), found->value_or(""));
    if (!correction) {
      file.accepted = *found;
      return std::nullopt;
    }
    fault = std::move(correction->what);
    if (file.accepted || !correction->text.empty()) file.accepted = std::move(correction->text);
  }
  EGRET_TRY(put_back(name, file.accepted, file.mode));
  return fault;
}

}  // namespace egret::sandbox
