#include "sandbox-launcher/git/baselines.h"

#include <fcntl.h>
#include <sys/file.h>

#include "sandbox-launcher/git/config.h"

namespace egret::sandbox {
namespace {

constexpr std::string_view baseline_name = "the record of git's settings";
constexpr std::string_view baseline_absent = "1 absent\n";
constexpr std::string_view baseline_present = "1 present\n";

}  // namespace

Result<GitBaselines> GitBaselines::open(const Path& folder) {
  GitBaselines baselines;
  EGRET_ASSIGN(baselines.folder_, open_file(folder, O_PATH | O_DIRECTORY));
  return baselines;
}

Result<GitBaselines::Text> GitBaselines::join(const std::string& key, const Text& current) {
  EGRET_ASSIGN(const Fd turn, take_turn());
  const bool first = remove_if_unused(key);
  Fd file(::openat(folder_.get(), key.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  if (!file || ::flock(file.get(), LOCK_SH) != 0) {
    return system_error("cannot open {}", baseline_name);
  }
  const int fd = held_.emplace_back(key, std::move(file)).second.get();
  if (first) {
    EGRET_TRY(write_all(fd, current ? baseline_present : baseline_absent, baseline_name));
    if (current) EGRET_TRY(write_all(fd, *current, baseline_name));
    return current;
  }
  EGRET_ASSIGN(const Secret bytes,
               read_secret(fd, baseline_name, baseline_present.size() + max_git_config_bytes));
  const std::string_view text = bytes.reveal();
  if (text == baseline_absent) return Text{};
  if (text.starts_with(baseline_present)) return Text(text.substr(baseline_present.size()));
  return error("cannot read {} that another run keeps; wait for that run to end", baseline_name);
}

void GitBaselines::leave() {
  if (held_.empty()) return;
  const auto turn = take_turn();
  for (auto& [key, file] : held_) {
    file.reset();
    if (turn) remove_if_unused(key);
  }
  held_.clear();
}

Result<Fd> GitBaselines::take_turn() const {
  Fd turn(::openat(folder_.get(), ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!turn || ::flock(turn.get(), LOCK_EX) != 0) {
    return system_error("cannot lock {}", baseline_name);
  }
  return turn;
}

// Returns whether there is none now.
bool GitBaselines::remove_if_unused(const std::string& key) const {
  const Fd file(::openat(folder_.get(), key.c_str(), O_RDWR | O_CLOEXEC));
  if (!file) return errno == ENOENT;
  return ::flock(file.get(), LOCK_EX | LOCK_NB) == 0 &&
         ::unlinkat(folder_.get(), key.c_str(), 0) == 0;
}

}  // namespace egret::sandbox
