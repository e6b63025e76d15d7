#include "sandbox-launcher/review/tree.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/syscall.h>

#include <algorithm>
#include <climits>

#include "base/crypto.h"
#include "base/running_digest.h"
#include "base/text.h"
#include "sandbox-launcher/host_path.h"

namespace egret::sandbox::review {
namespace {

FileState state_from(const struct stat& info) {
  const auto nanoseconds = [](const timespec& time) {
    return std::int64_t{time.tv_sec} * 1'000'000'000 + time.tv_nsec;
  };
  return {info.st_mode, static_cast<std::uint64_t>(info.st_size), info.st_ino,
          nanoseconds(info.st_mtim), nanoseconds(info.st_ctim)};
}

}  // namespace

mode_t FileState::plain_mode() const {
  if (!exists()) return 0;
  if (is_link()) return S_IFLNK | 0777;
  return (mode & (S_IFMT | 0777)) | (is_folder() ? S_IRWXU : S_IRUSR);
}

Result<Tree> Tree::open(const Path& top) {
  EGRET_ASSIGN(Fd place, open_place(top));
  if (!is_folder_place(place)) return Error{shown(top) + " is no longer a folder", ENOTDIR};
  return Tree(top, std::move(place));
}

Result<Fd> Tree::open_with(const std::string& path, int flags) const {
  open_how how{.flags = static_cast<std::uint64_t>(flags | O_NOFOLLOW | O_CLOEXEC),
               .resolve = RESOLVE_NO_SYMLINKS | RESOLVE_BENEATH};
  const char* name = path.empty() ? "." : path.c_str();
  Fd file(static_cast<int>(::syscall(SYS_openat2, place_.get(), name, &how, sizeof how)));
  if (file) return file;
  const int code = errno;
  return errno_error(code, "cannot open " + shown(joined(path_, path)));
}

Result<FileState> Tree::look_at(const std::string& path) const {
  const auto place = open_with(path, O_PATH);
  if (!place && place.error().code != EACCES && means_absent(place.error().code))
    return FileState{};
  if (!place) return place.error();
  struct stat info {};
  if (::fstat(place->get(), &info) != 0) return system_error("cannot examine {}", shown(path));
  return state_from(info);
}

Result<Fd> Tree::open_folder(const std::string& path) const {
  return open_with(path, O_RDONLY | O_DIRECTORY);
}

// It may have become a named pipe since it was looked at.
Result<Fd> Tree::open_file(const std::string& path) const {
  return open_with(path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
}

Result<std::vector<std::pair<std::string, FileState>>> Tree::entries_of(
    const std::string& path) const {
  EGRET_ASSIGN(const Fd folder, open_with(path, O_PATH | O_DIRECTORY));
  EGRET_ASSIGN(auto names, names_in_folder(folder, joined(path_, path).native()));
  std::ranges::sort(names);
  std::vector<std::pair<std::string, FileState>> entries;
  for (std::string& name : names) {
    struct stat info {};
    if (::fstatat(folder.get(), name.c_str(), &info, AT_SYMLINK_NOFOLLOW) == 0) {
      entries.emplace_back(std::move(name), state_from(info));
    } else if (const int code = errno; code != ENOENT) {
      return errno_error(code, "cannot examine " + shown(path_ / path_in(path, name)));
    }
  }
  return entries;
}

Status Tree::walk(const std::string& folder, const Visitor& visit) const {
  for (std::vector folders{folder}; !folders.empty();) {
    const std::string current = std::move(folders.back());
    folders.pop_back();
    const auto entries = entries_of(current);
    if (!entries && means_absent(entries.error().code)) continue;
    if (!entries) return entries.error();
    for (const auto& [name, state] : *entries) {
      std::string path = path_in(current, name);
      EGRET_ASSIGN(const bool enters, visit(path, state));
      if (enters && state.is_folder()) folders.push_back(std::move(path));
    }
  }
  return {};
}

Status Tree::read(const std::string& path, const FileState& state,
                  const std::function<void(std::string_view)>& take) const {
  constexpr std::uint64_t largest_piece = std::uint64_t{256} << 10;
  EGRET_ASSIGN(const Fd file, state.is_link() ? open_with(path, O_PATH) : open_file(path));
  std::string piece(std::clamp<std::uint64_t>(state.size, PATH_MAX, largest_piece), '\0');
  for (;;) {
    const ssize_t size = state.is_link() ? ::readlinkat(file.get(), "", piece.data(), piece.size())
                                         : ::read(file.get(), piece.data(), piece.size());
    if (size < 0) return system_error("cannot read {}", shown(path));
    take({piece.data(), static_cast<std::size_t>(size)});
    if (size == 0 || state.is_link()) return {};
  }
}

Result<std::string> Tree::contents(const std::string& path, const FileState& state) const {
  std::string all;
  EGRET_TRY(read(path, state, [&all](std::string_view piece) { all += piece; }));
  return all;
}

Result<std::string> Tree::digest(const std::string& path, const FileState& state) const {
  RunningDigest digest;
  EGRET_TRY(read(path, state, [&digest](std::string_view piece) { digest.add(piece); }));
  return digest.finish().hex();
}

std::string path_in(const std::string& folder, std::string_view name) {
  return folder.empty() ? std::string(name) : fmt::format("{}/{}", folder, name);
}

std::string folder_of(const std::string& path) {
  const auto slash = path.rfind('/');
  return slash == std::string::npos ? "" : path.substr(0, slash);
}

std::string name_in_folder(const std::string& path) { return path.substr(path.rfind('/') + 1); }

bool is_in_git_folder(const std::string& path) { return contains("/" + path + "/", "/.git/"); }

}  // namespace egret::sandbox::review
