#include "audit/log_file.h"

#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>

#include "audit/disk.h"
#include "audit/format.h"
#include "base/text.h"

namespace egret::audit {

Result<std::vector<std::string>> list_chains(const Path& folder) {
  std::vector<std::string> names;
  std::error_code failure;
  std::filesystem::recursive_directory_iterator entry(folder, failure);
  if (failure == std::errc::no_such_file_or_directory) return names;
  const std::size_t prefix_size = (folder / "").native().size();
  for (; !failure && entry != end(entry); entry.increment(failure)) {
    std::string name = entry->path().native().substr(prefix_size);
    std::error_code vanished;
    if (name.ends_with(".jsonl") && name != ledger_name && entry->is_regular_file(vanished)) {
      names.push_back(std::move(name));
    }
  }
  if (failure) {
    return errno_error(failure.value(), "cannot list the files in " + printable(folder.native()));
  }
  std::sort(names.begin(), names.end());
  return names;
}

Result<Fd> hold_log(const Path& folder, Hold hold) {
  EGRET_ASSIGN(Fd held, open_file(folder, O_RDONLY | O_DIRECTORY));
  const int operation = hold == Hold::pruning ? LOCK_EX : LOCK_SH;
  EGRET_TRY(wait_for_lock(held.get(), operation, printable(folder.native())));
  return held;
}

Result<LogFile> LogFile::open(const Path& path) {
  LogFile file;
  file.name_ = printable(path.native());
  EGRET_ASSIGN(file.fd_, open_file(path, O_RDONLY | O_NONBLOCK));  // A FIFO would never open.
  EGRET_TRY(file.refresh());
  return file;
}

// The lock is tried before the size is read, so a file that is not live has no more to come.
Status LogFile::refresh() {
  const bool locked = ::flock(fd_.get(), LOCK_SH | LOCK_NB) == 0;
  live_ = !locked && errno == EWOULDBLOCK;
  if (locked) ::flock(fd_.get(), LOCK_UN);
  EGRET_ASSIGN(size_, size_of(fd_.get(), name_));
  return {};
}

Status LogFile::hold_still() {
  EGRET_TRY(wait_for_lock(fd_.get(), LOCK_SH, name_));
  live_ = false;
  EGRET_ASSIGN(size_, size_of(fd_.get(), name_));
  return {};
}

void LogFile::let_go() const { ::flock(fd_.get(), LOCK_UN); }

Result<std::string> LogFile::read(std::uint64_t offset, std::size_t size) const {
  return read_at(fd_.get(), offset, size, name_);
}

Result<std::string> LogFile::first_line() const {
  auto reader = lines();
  EGRET_ASSIGN(const auto line, reader.next());
  return std::string(line ? line->text : "");
}

Result<std::string> LogFile::last_line() const {
  for (std::uint64_t window = 4096; window <= 4 * max_line_size; window *= 4) {
    const std::uint64_t from = size_ - std::min(size_, window);
    EGRET_ASSIGN(std::string tail, read(from, size_ - from));
    const std::size_t end = tail.rfind('\n');
    tail.resize(end == std::string::npos ? 0 : end);
    const std::size_t start = tail.rfind('\n') + 1;
    if (start != 0 || from == 0) return tail.substr(start);
  }
  return std::string();
}

Status LogFile::sync() const {
  if (::fdatasync(fd_.get()) != 0) return system_error("cannot sync {}", name_);
  return {};
}

}  // namespace egret::audit
