#include "vault/env_files.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstring>
#include <deque>
#include <memory>
#include <optional>

#include "base/text.h"
#include "vault/secret_text.h"

namespace egret::vault {
namespace {

constexpr std::size_t max_env_file_size = std::size_t{1024} * 1024;
constexpr std::size_t max_env_files = 64;
constexpr std::size_t max_env_folders = 256;
constexpr std::size_t max_folder_entries = 20'000;
constexpr int max_env_depth = 3;

struct CloseListing {
  void operator()(DIR* listing) const { ::closedir(listing); }
};

// A folder that is yet to be searched. It is opened by name from its parent's descriptor, so that
// a link put in the place of any folder above it leads nowhere.
struct PendingFolder {
  std::shared_ptr<DIR> parent;
  Path path;  // Relative to the workspace.
  int depth = 0;
};

struct FolderContents {
  std::vector<std::string> env_files;
  std::vector<std::string> folders;
};

std::shared_ptr<DIR> open_listing(int parent, const Path& name, int flags) {
  Fd folder(::openat(parent, name.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC | flags));
  DIR* listing = folder ? ::fdopendir(folder.get()) : nullptr;
  if (listing == nullptr) return nullptr;
  folder.release();
  return {listing, CloseListing{}};
}

FolderContents list_folder(DIR* listing, std::size_t& entries_left) {
  FolderContents contents;
  for (; entries_left > 0; --entries_left) {
    const dirent* entry = ::readdir(listing);
    if (entry == nullptr) break;
    const std::string_view name = entry->d_name;
    if (name.starts_with(".env") || name.ends_with(".env")) {
      contents.env_files.emplace_back(name);
    } else if ((entry->d_type == DT_DIR || entry->d_type == DT_UNKNOWN) && name != "." &&
               name != ".." && name != ".git" && name != "node_modules") {
      contents.folders.emplace_back(name);
    }
  }
  std::sort(contents.env_files.begin(), contents.env_files.end());
  std::sort(contents.folders.begin(), contents.folders.end());
  return contents;
}

// The start of a regular file, as text. Empty for anything else.
Secret read_env_file(int folder, const std::string& name) {
  const Fd file(
      ::openat(folder, name.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
  struct stat info {};
  if (!file || ::fstat(file.get(), &info) != 0 || !S_ISREG(info.st_mode)) return {};
  auto bytes = Secret::zeroed(std::min(static_cast<std::size_t>(info.st_size), max_env_file_size));
  const ssize_t count = ::read(file.get(), bytes.writable().data(), bytes.size());
  return decode_text(bytes.reveal().substr(0, count < 0 ? 0 : static_cast<std::size_t>(count)));
}

// Whether `line` is `NAME=value`, perhaps with quotes and a comment.
bool assigns(std::string_view line, std::string_view value) {
  const auto equals = line.find('=');
  if (equals == std::string_view::npos) return false;
  auto rest = trim(line.substr(equals + 1));
  if (rest.starts_with('"') || rest.starts_with('\'')) rest.remove_prefix(1);
  if (!rest.starts_with(value)) return false;
  return rest.size() == value.size() || contains("\"' \t", rest.substr(value.size(), 1));
}

bool line_holds(std::string_view line, std::string_view value) {
  if (value.size() < min_distinctive_size) return assigns(line, value);
  // memmem takes linear time, whatever the line is made of.
  return ::memmem(line.data(), line.size(), value.data(), value.size()) != nullptr;
}

std::optional<std::size_t> first_line_holding(std::string_view text, std::string_view value) {
  for (std::size_t number = 1; !text.empty(); ++number) {
    const auto line = text.substr(0, text.find_first_of("\r\n"));
    if (line_holds(line, value)) return number;
    text.remove_prefix(line.size());
    if (text.starts_with('\r')) text.remove_prefix(1);
    if (text.starts_with('\n')) text.remove_prefix(1);
  }
  return std::nullopt;
}

void search_env_file(const Secret& text, const Path& file,
                     const std::vector<Credential>& credentials, std::vector<Exposure>& found) {
  for (const auto& credential : credentials) {
    for (const Role role : {Role::main, Role::refresh_token, Role::client_secret}) {
      const std::string_view value = credential.value_of(role);
      const auto line = value.empty() ? std::nullopt : first_line_holding(text.reveal(), value);
      if (line) found.push_back({file, *line, credential.spec.name});
    }
  }
}

}  // namespace

std::vector<Exposure> find_exposures(const std::vector<Credential>& credentials,
                                     const Path& workspace,
                                     const std::function<bool(const Path&)>& visible) {
  std::vector<Exposure> found;
  if (credentials.empty()) return found;
  std::size_t files_left = max_env_files;
  std::size_t folders_left = max_env_folders;
  std::size_t entries_left = max_folder_entries;

  // Breadth first, so that the limits cut off the least likely places.
  for (std::deque<PendingFolder> pending(1); !pending.empty(); pending.pop_front()) {
    const auto& [parent, path, depth] = pending.front();
    const auto listing = parent ? open_listing(::dirfd(parent.get()), path.filename(), O_NOFOLLOW)
                                : open_listing(AT_FDCWD, workspace, 0);
    if (!listing) continue;
    const auto contents = list_folder(listing.get(), entries_left);
    for (const auto& name : contents.env_files) {
      if (files_left == 0) return found;
      --files_left;
      if (!visible(workspace / path / name)) continue;
      search_env_file(read_env_file(::dirfd(listing.get()), name), path / name, credentials, found);
    }
    for (const auto& name : contents.folders) {
      if (depth == max_env_depth || folders_left == 0) break;
      --folders_left;
      pending.push_back({listing, path / name, depth + 1});
    }
  }
  return found;
}

}  // namespace egret::vault
