#include "base/file.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>

#include "base/crypto.h"
#include "base/handle.h"
#include "base/text.h"

namespace egret {
namespace {

std::string shown(const Path& path) { return printable(path.native()); }

Path folder_of(const Path& path) { return path.has_parent_path() ? path.parent_path() : "."; }

template <typename Bytes>
Result<Bytes> read_to_end(int fd, std::string_view name, std::size_t limit) {
  Bytes bytes;
  auto chunk = Secret::zeroed(std::size_t{16} * 1024);
  for (;;) {
    const ssize_t count = ::read(fd, chunk.writable().data(), chunk.size());
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return system_error("cannot read {}", name);
    if (count == 0) return bytes;
    bytes.append(chunk.reveal().substr(0, static_cast<std::size_t>(count)));
    if (bytes.size() > limit) {
      return Error{fmt::format("{} is larger than the limit of {} bytes", name, limit), EFBIG};
    }
  }
}

// A synced file beside `path`, ready to take its name, and removed if it does not.
class Draft {
 public:
  explicit Draft(const Path& path) : path_(folder_of(path) / (".egret-" + random_hex(12))) {}
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft() { ::unlink(path_.c_str()); }

  const char* name() const { return path_.c_str(); }

  Status write(std::string_view bytes, mode_t mode, const std::string& target) const {
    const Fd file(::open(name(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    if (!file) return system_error("cannot write {}", target);
    EGRET_TRY(write_all(file.get(), bytes, target));
    if (::fchmod(file.get(), mode) != 0 || ::fsync(file.get()) != 0) {
      return system_error("cannot write {}", target);
    }
    return {};
  }

 private:
  Path path_;
};

// Whether it got to the end.
bool read_names(DIR& entries, std::vector<std::string>& names) {
  for (;;) {
    errno = 0;
    const dirent* entry = ::readdir(&entries);
    if (entry == nullptr) return errno == 0;
    const std::string_view found = entry->d_name;
    if (found != "." && found != "..") names.emplace_back(found);
  }
}

}  // namespace

Result<Fd> open_file(const Path& path, int flags, mode_t mode) {
  Fd file(::open(path.c_str(), flags | O_CLOEXEC, mode));
  if (!file) return system_error("cannot open {}", shown(path));
  return file;
}

Result<std::string> read_file(const Path& path, std::size_t limit) {
  EGRET_ASSIGN(const Fd file, open_file(path, O_RDONLY));
  return read_to_end<std::string>(file.get(), shown(path), limit);
}

Result<Secret> read_secret_file(const Path& path, std::size_t limit) {
  EGRET_ASSIGN(const Fd file, open_file(path, O_RDONLY));
  return read_secret(file.get(), shown(path), limit);
}

Result<Secret> read_secret(int fd, std::string_view name, std::size_t limit) {
  return read_to_end<Secret>(fd, name, limit);
}

Status write_all(int fd, std::string_view bytes, std::string_view name) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(fd, bytes.data(), bytes.size());
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return system_error("cannot write {}", name);
    bytes.remove_prefix(static_cast<std::size_t>(count));
  }
  return {};
}

Status replace_file(const Path& path, std::string_view bytes, mode_t mode) {
  const Draft draft(path);
  EGRET_TRY(draft.write(bytes, mode, shown(path)));
  if (::rename(draft.name(), path.c_str()) != 0) {
    return system_error("cannot replace {}", shown(path));
  }
  return sync_folder(folder_of(path));
}

Result<bool> create_file_once(const Path& path, std::string_view bytes, mode_t mode) {
  const Draft draft(path);
  EGRET_TRY(draft.write(bytes, mode, shown(path)));
  // Some file systems cannot rename without replacing, and others have no hard links.
  int made = ::renameat2(AT_FDCWD, draft.name(), AT_FDCWD, path.c_str(), RENAME_NOREPLACE);
  if (made != 0 && errno == EINVAL) made = ::link(draft.name(), path.c_str());
  if (made != 0 && errno == EEXIST) return false;
  if (made != 0) return system_error("cannot create {}", shown(path));
  EGRET_TRY(sync_folder(folder_of(path)));
  return true;
}

Status make_private_folder(const Path& path) {
  Path so_far;
  for (const auto& part : path) {
    so_far /= part;
    if (::mkdir(so_far.c_str(), 0700) == 0) {
      // A power loss must not take the folder away from under a synced file. A parent that may
      // be written but not read cannot be synced.
      const Status synced = sync_folder(folder_of(so_far));
      if (!synced && synced.error().code != EACCES) return synced.error();
      continue;
    }
    const int code = errno == EEXIST ? ENOTDIR : errno;
    struct stat info {};
    if (::stat(so_far.c_str(), &info) != 0 || !S_ISDIR(info.st_mode)) {
      return errno_error(code, "cannot make the folder " + shown(so_far));
    }
  }
  return {};
}

Result<std::vector<std::string>> names_in_folder(const Fd& folder, std::string_view name) {
  Fd readable(::openat(folder.get(), ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  const Handle<DIR, ::closedir> entries(readable ? ::fdopendir(readable.get()) : nullptr);
  if (!entries) return system_error("cannot list {}", printable(name));
  readable.release();
  std::vector<std::string> names;
  if (!read_names(*entries, names)) return system_error("cannot list {}", printable(name));
  return names;
}

std::vector<std::string> names_in(const Path& folder) {
  std::vector<std::string> names;
  const Handle<DIR, ::closedir> entries(::opendir(folder.c_str()));
  if (entries) read_names(*entries, names);
  std::ranges::sort(names);
  return names;
}

Status sync_folder(const Path& path) {
  EGRET_ASSIGN(const Fd folder, open_file(path, O_RDONLY | O_DIRECTORY));
  // EINVAL: this file system has nothing to sync for a folder.
  if (::fsync(folder.get()) != 0 && errno != EINVAL) {
    return system_error("cannot sync {}", shown(path));
  }
  return {};
}

Result<Fd> lock_file(const Path& path) {
  EGRET_ASSIGN(Fd file, open_file(path, O_RDWR | O_CREAT));
  while (::flock(file.get(), LOCK_EX) != 0) {
    if (errno != EINTR) return system_error("cannot lock {}", shown(path));
  }
  return file;
}

bool is_same_file(const Path& left, const Path& right) {
  std::error_code ignored;
  return left == right || std::filesystem::equivalent(left, right, ignored);
}

bool is_within(const Path& path, const Path& folder) {
  const Path relative = path.lexically_normal().lexically_relative(folder.lexically_normal());
  return !relative.empty() && *relative.begin() != "..";
}

}  // namespace egret
