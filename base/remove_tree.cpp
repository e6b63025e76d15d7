#include "base/remove_tree.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>

#include "base/crypto.h"
#include "base/text.h"

namespace egret {
namespace {

// Folders are moved up into the top before they are emptied, so no path or stack grows.
class TreeRemover {
 public:
  explicit TreeRemover(const Fd& top) : top_(top) {}

  // Returns false with errno set, here and below.
  bool run() {
    for (waiting_.emplace_back("."); !waiting_.empty();) {
      const std::string name = std::move(waiting_.back());
      waiting_.pop_back();
      if (!empty_out(name)) return false;
      if (name != "." && ::unlinkat(top_.get(), name.c_str(), AT_REMOVEDIR) != 0) return false;
    }
    return true;
  }

 private:
  bool empty_out(const std::string& folder_name) {
    const Fd folder(::openat(top_.get(), folder_name.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
    if (!folder) return false;
    const auto names = names_in_folder(folder, folder_name);
    if (!names) errno = names.error().code;
    return names && std::ranges::all_of(
                        *names, [&](const std::string& name) { return take_out(folder, name); });
  }

  bool take_out(const Fd& folder, const std::string& name) {
    if (::unlinkat(folder.get(), name.c_str(), 0) == 0 || errno == ENOENT) return true;
    if (errno != EISDIR) return false;
    const std::string& moved = waiting_.emplace_back(prefix_ + std::to_string(++count_));
    return ::fchmodat(folder.get(), name.c_str(), 0700, 0) == 0 &&
           ::renameat(folder.get(), name.c_str(), top_.get(), moved.c_str()) == 0;
  }

  const Fd& top_;
  const std::string prefix_ = random_hex(16);
  std::size_t count_ = 0;
  std::vector<std::string> waiting_;
};

}  // namespace

Status remove_tree(const Path& path) {
  if (::unlink(path.c_str()) == 0 || errno == ENOENT) return {};
  if (errno == EISDIR && ::chmod(path.c_str(), 0700) == 0) {
    const Fd top(::open(path.c_str(), O_PATH | O_NOFOLLOW | O_DIRECTORY | O_CLOEXEC));
    if (top && TreeRemover(top).run() && ::rmdir(path.c_str()) == 0) return {};
  }
  return system_error("cannot remove {}", printable(path.native()));
}

}  // namespace egret
