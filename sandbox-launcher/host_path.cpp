#include "sandbox-launcher/host_path.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <algorithm>
#include <deque>

#include "base/text.h"

namespace egret::sandbox {
namespace {

constexpr std::size_t max_links_followed = 40;  // As in the kernel.

}  // namespace

Resolved resolve(const Path& absolute) {
  Resolved result{.path = "/"};
  std::deque<Path> ahead(absolute.begin(), absolute.end());
  while (!ahead.empty()) {
    const Path name = std::move(ahead.front());
    ahead.pop_front();
    if (name.empty() || name == ".") continue;
    Path next = name == ".." ? result.path.parent_path() : result.path / name;

    std::error_code failure;
    Path text = std::filesystem::read_symlink(next, failure);
    if (!failure && result.links.size() < max_links_followed) {
      ahead.insert(ahead.begin(), text.begin(), text.end());
      result.links.push_back({std::move(next), std::move(text)});
      continue;
    }
    if (failure.value() == EACCES && is_locked(result.path)) result.locked = result.path;
    if (failure.value() != EINVAL) result.exists = false;  // EINVAL: it is there, and no link.
    result.path = std::move(next);
  }
  return result;
}

bool is_locked(const Path& path) {
  struct stat info {};
  return ::stat(path.c_str(), &info) == 0 && info.st_uid == ::geteuid() &&
         ::access(path.c_str(), S_ISDIR(info.st_mode) ? R_OK | X_OK : R_OK) != 0;
}

Error locked_error(const Path& path) {
  return error("cannot look into {} for what must be protected; run: chmod u+rX {}", shown(path),
               printable(shell_quote(path.native())));
}

Expansion expand(const Path& pattern) {
  Expansion result{.matches = {"/"}};
  for (const Path& part : pattern.relative_path()) {
    if (part.empty()) continue;
    std::vector<Path> next;
    for (const Path& folder : result.matches) {
      if (!contains(part.native(), "*")) {
        next.push_back(folder / part);
        continue;
      }
      if (is_folder(folder) && is_locked(folder)) result.locked = folder;
      for (const auto& name : names_in(folder)) {
        if (glob_matches(part.native(), name)) next.push_back(folder / name);
      }
    }
    result.matches = std::move(next);
  }
  return result;
}

std::optional<Path> below(const Path& path, const Path& folder) {
  const std::string_view whole = path.native();
  const std::string_view start = folder.native();
  if (!whole.starts_with(start)) return std::nullopt;
  const std::string_view rest = whole.substr(start.size());
  if (rest.empty() || start == "/") return Path(rest);
  if (rest.starts_with('/')) return Path(rest.substr(1));
  return std::nullopt;
}

std::optional<Path> pattern_below(const Path& pattern, const Path& folder) {
  auto part = pattern.begin();
  for (const Path& name : folder) {
    if (part == pattern.end() || !glob_matches(part->native(), name.native())) return std::nullopt;
    ++part;
  }
  Path rest;
  for (; part != pattern.end(); ++part) rest /= *part;
  return rest;
}

bool pattern_covers(const Path& pattern, const Path& path) {
  const auto matches = [](const Path& part, const Path& name) {
    return glob_matches(part.native(), name.native());
  };
  return std::mismatch(pattern.begin(), pattern.end(), path.begin(), path.end(), matches).first ==
         pattern.end();
}

Path joined(const Path& folder, const Path& rest) { return rest.empty() ? folder : folder / rest; }

Result<Fd> open_place(const Path& path, int folder) {
  open_how how{.flags = O_PATH | O_NOFOLLOW | O_CLOEXEC, .resolve = RESOLVE_NO_SYMLINKS};
  Fd place(static_cast<int>(::syscall(SYS_openat2, folder, path.c_str(), &how, sizeof how)));
  if (!place) return system_error("cannot open {}", shown(path));
  return place;
}

bool means_absent(int code) {
  return code == ENOENT || code == ENOTDIR || code == ELOOP || code == EACCES;
}

bool is_folder_place(const Fd& place) {
  struct stat info {};
  return ::fstat(place.get(), &info) == 0 && S_ISDIR(info.st_mode);
}

bool is_present(const Path& path) { return ::access(path.c_str(), F_OK) == 0; }

bool is_folder(const Path& path) {
  std::error_code ignored;
  return std::filesystem::is_directory(path, ignored);
}

bool is_file(const Path& path) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(path, ignored);
}

std::string shown(const Path& path) { return printable(path.native()); }

}  // namespace egret::sandbox
