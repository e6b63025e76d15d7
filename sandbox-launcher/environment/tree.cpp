#include "sandbox-launcher/environment/tree.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>

#include <algorithm>
#include <array>
#include <climits>

#include "base/text.h"
#include "sandbox-launcher/host_path.h"

namespace egret::sandbox {
namespace {

using TreeVisitor = std::function<Status(const TreeItem&)>;

// NOLINTNEXTLINE(misc-no-recursion): the depth is limited.
Status walk_folder(const Fd& folder, const std::string& prefix, std::size_t depth,
                   const TreeVisitor& visit) {
  EGRET_ASSIGN(auto names, names_in_folder(folder, printable(prefix)));
  std::ranges::sort(names);
  for (const std::string& name : names) {
    TreeItem item{folder, name, prefix + name};
    if (depth > max_tree_depth || item.path.size() > max_tree_path_bytes) {
      return error("{} is too deep: a path can have {} names and {} bytes",
                   printable(clipped(item.path, 80)), max_tree_depth, max_tree_path_bytes);
    }
    if (::fstatat(folder.get(), name.c_str(), &item.info, AT_SYMLINK_NOFOLLOW) != 0)
      return system_error("cannot look at {}", printable(item.path));
    EGRET_TRY(visit(item));
    if (!S_ISDIR(item.info.st_mode)) continue;
    const Fd inner(
        ::openat(folder.get(), name.c_str(), O_PATH | O_NOFOLLOW | O_DIRECTORY | O_CLOEXEC));
    if (!inner) return system_error("cannot open {}", printable(item.path));
    EGRET_TRY(walk_folder(inner, item.path + "/", depth + 1, visit));
  }
  return {};
}

Status copy_tree_file(const TreeItem& item, const Fd& top) {
  EGRET_ASSIGN(const Fd from, item.open());
  const Fd to(::openat(top.get(), item.path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                       item.info.st_mode & 0777));
  ssize_t count = !to ? -1 : ::ioctl(to.get(), FICLONE, from.get()) == 0 ? 0 : 1;
  while (count > 0) count = ::sendfile(to.get(), from.get(), nullptr, std::size_t{1} << 30);
  if (count < 0) return system_error("cannot copy {}", printable(item.path));
  return set_file_time(to, item.info.st_mtime);
}

}  // namespace

Result<Fd> TreeItem::open() const {
  Fd file(::openat(folder.get(), name.c_str(),
                   O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
  struct stat now {};
  if (!file || ::fstat(file.get(), &now) != 0)
    return system_error("cannot read {}", printable(path));
  if (!S_ISREG(now.st_mode)) return error("{} is not a regular file", printable(path));
  return file;
}

Result<std::string> TreeItem::link_text() const {
  std::array<char, PATH_MAX> text{};
  const ssize_t size = ::readlinkat(folder.get(), name.c_str(), text.data(), text.size());
  if (size < 0) return system_error("cannot read the link {}", printable(path));
  return std::string(text.data(), static_cast<std::size_t>(size));
}

Status walk_tree(const Path& top, const TreeVisitor& visit) {
  EGRET_ASSIGN(const Fd folder, open_place(top));
  return walk_folder(folder, "", 1, visit);
}

Result<std::uint64_t> settle_tree(const Path& top) {
  if (::chmod(top.c_str(), 0755) != 0) return system_error("cannot open {}", shown(top));
  std::uint64_t size = 0;
  EGRET_TRY(walk_tree(top, [&size](const TreeItem& item) -> Status {
    const mode_t mode = item.info.st_mode;
    if (S_ISLNK(mode)) return {};
    // Through a socket or a pipe, even on a read-only mount, two sandboxes could talk.
    const bool is_special = !S_ISDIR(mode) && !S_ISREG(mode);
    const mode_t plain = S_ISDIR(mode) || (mode & 0111) != 0 ? 0755 : 0644;
    if (S_ISREG(mode)) size += static_cast<std::uint64_t>(item.info.st_size);
    if (!is_special && (mode & 07777) == plain) return {};
    const int failed = is_special ? ::unlinkat(item.folder.get(), item.name.c_str(), 0)
                                  : ::fchmodat(item.folder.get(), item.name.c_str(), plain, 0);
    return failed == 0 ? Status() : system_error("cannot tidy {}", printable(item.path));
  }));
  return size;
}

// Each folder on the way to a new name is one that this has made.
Status copy_tree(const Path& from, const Path& to) {
  EGRET_ASSIGN(const Fd top, open_place(to));
  return walk_tree(from, [&top](const TreeItem& item) -> Status {
    if (S_ISREG(item.info.st_mode)) return copy_tree_file(item, top);
    int failed = 0;
    if (S_ISDIR(item.info.st_mode)) {
      failed = ::mkdirat(top.get(), item.path.c_str(), 0755);
    } else {
      EGRET_ASSIGN(const std::string text, item.link_text());
      failed = ::symlinkat(text.c_str(), top.get(), item.path.c_str());
    }
    return failed == 0 ? Status() : system_error("cannot copy {}", printable(item.path));
  });
}

Status set_file_time(const Fd& file, std::int64_t seconds) {
  const std::array<timespec, 2> times{{{.tv_nsec = UTIME_OMIT}, {.tv_sec = seconds}}};
  if (::futimens(file.get(), times.data()) != 0) return system_error("cannot set a file's time");
  return {};
}

}  // namespace egret::sandbox
