#include "fleet/log_copy.h"

#include <fcntl.h>
#include <sys/file.h>

#include <set>

#include "audit/format.h"
#include "audit/log_file.h"
#include "base/text.h"

namespace egret::fleet {

LogCopy::LogCopy(std::shared_ptr<Headquarters> fleet, const Path& state_folder)
    : fleet_(std::move(fleet)), home_(fleet_folder(state_folder, fleet_->fleet_id()) / "copy") {}

Result<Fd> LogCopy::take_turn() {
  EGRET_TRY(make_private_folder(home_ / audit::log_folder_name));
  return lock_file(home_ / "lock");
}

Status LogCopy::tidy() {
  const std::scoped_lock lock(mutex_);
  EGRET_ASSIGN(const Fd turn, take_turn());
  return forget_pruned();
}

Status LogCopy::refresh(const audit::Filter& filter) {
  const std::scoped_lock lock(mutex_);
  EGRET_ASSIGN(const Fd turn, take_turn());
  EGRET_TRY(forget_pruned());
  EGRET_ASSIGN(const auto files, list_stored_files(*fleet_, filter));
  for (const StoredFile& file : files) {
    if (!file.is_pruned) EGRET_TRY(bring_up_to_date(file));
    if (!file.is_live()) {
      live_.erase(file.name);
      continue;
    }
    Fd& held = live_[file.name];
    if (!held) {
      EGRET_ASSIGN(held, open_file(home_ / audit::log_folder_name / file.name, O_RDONLY));
    }
    ::flock(held.get(), LOCK_EX | LOCK_NB);  // If another query has it, that does as well.
  }
  return {};
}

// One that does not end in a whole record, as after an interruption, is fetched afresh.
Status LogCopy::bring_up_to_date(const StoredFile& file) {
  const Path path = home_ / audit::log_folder_name / file.name;
  std::error_code absent;
  if (const auto size = std::filesystem::file_size(path, absent); !absent && size >= file.size)
    return {};
  EGRET_TRY(make_private_folder(path.parent_path()));
  EGRET_ASSIGN(const Fd copy, open_file(path, O_WRONLY | O_CREAT | O_APPEND));
  EGRET_ASSIGN(const auto so_far, audit::LogFile::open(path));
  EGRET_ASSIGN(const std::string line, so_far.last_line());
  const auto last = audit::Frame::of(line);
  EGRET_ASSIGN(const std::string end, so_far.read(last ? so_far.size() - 1 : 0, 1));
  if (last && end == "\n") return fetch_lines(*fleet_, file, last->sequence + 1, copy);
  if (::ftruncate(copy.get(), 0) != 0) return system_error("cannot write {}", so_far.name());
  return fetch_lines(*fleet_, file, 0, copy);
}

Status LogCopy::forget_pruned() {
  EGRET_ASSIGN(std::string horizon, pruning_horizon(*fleet_));
  if (horizon == horizon_) return {};
  EGRET_ASSIGN(const auto stored, list_stored_files(*fleet_, {}));
  std::set<std::string> kept;
  for (const StoredFile& file : stored) {
    if (!file.is_pruned) kept.insert(file.name);
  }
  const Path folder = home_ / audit::log_folder_name;
  EGRET_ASSIGN(const auto names, audit::list_chains(folder));
  for (const std::string& name : names) {
    if (kept.contains(name)) continue;
    EGRET_ASSIGN(const auto file, audit::LogFile::open(folder / name));
    EGRET_ASSIGN(const std::string line, file.last_line());
    if (audit::Frame::of(line).value_or(audit::Frame()).time < horizon)
      ::unlink((folder / name).c_str());
  }
  horizon_ = std::move(horizon);
  return {};
}

}  // namespace egret::fleet
