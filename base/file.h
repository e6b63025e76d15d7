// Reading and writing whole files so that a crash or a rival process loses nothing.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "base/fd.h"
#include "base/result.h"
#include "base/secret.h"

namespace egret {

using Path = std::filesystem::path;

// open(2) with O_CLOEXEC. The error's code is errno.
Result<Fd> open_file(const Path& path, int flags, mode_t mode = 0600);

// Everything up to the end of the input. More than `limit` bytes is an error (EFBIG).
Result<std::string> read_file(const Path& path, std::size_t limit);
Result<Secret> read_secret_file(const Path& path, std::size_t limit);
Result<Secret> read_secret(int fd, std::string_view name, std::size_t limit);

// Carries on through short writes and signals. `name` is for the error.
Status write_all(int fd, std::string_view bytes, std::string_view name);

// Readers see the old contents or the new, whole, also after a power loss.
Status replace_file(const Path& path, std::string_view bytes, mode_t mode = 0600);

// The same, but an existing file stays as it is. Returns whether this call made the file.
Result<bool> create_file_once(const Path& path, std::string_view bytes, mode_t mode = 0600);

// Makes the folder and any missing parents, each with mode 0700.
Status make_private_folder(const Path& path);

// The names in an open folder, which may be open as a place alone, in no order and without `.` and
// `..`. `name` is for the error.
Result<std::vector<std::string>> names_in_folder(const Fd& folder, std::string_view name);

// A folder's names, sorted. None if it cannot be read.
std::vector<std::string> names_in(const Path& folder);

// The path by which this process reaches what it has open.
inline Path own_link_to(const Fd& place) { return "/proc/self/fd/" + std::to_string(place.get()); }

// Makes a change to a folder's entries survive a power loss.
Status sync_folder(const Path& path);

// Waits for an exclusive lock on `path`, which is created if need be. Closing the result unlocks.
Result<Fd> lock_file(const Path& path);

// Whether both are spelt alike, or lead to one file.
bool is_same_file(const Path& left, const Path& right);

// Whether `path` is `folder` or below it, going by their text alone.
bool is_within(const Path& path, const Path& folder);

}  // namespace egret
