#include "audit/index/store.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <array>
#include <thread>

#include "audit/disk.h"
#include "audit/index/schema.h"
#include "base/text.h"

namespace egret::audit::index {
namespace {

constexpr std::string_view updating_stamp = "updating";
constexpr std::size_t longest_stamp = 256;

// With a time in the past, even a write within the same tick of the clock changes the stamp.
void backdate(const std::string& file) {
  timespec then{};
  ::clock_gettime(CLOCK_REALTIME, &then);
  then.tv_sec -= 2;
  const std::array<timespec, 2> times{then, then};
  ::utimensat(AT_FDCWD, file.c_str(), times.data(), 0);
}

}  // namespace

Result<Store> Store::lock(const Path& state_folder, const Progress& progress) {
  // Files that root made there would be of no use to the folder's owner.
  struct stat info {};
  if (::stat(state_folder.c_str(), &info) == 0 && info.st_uid != ::geteuid()) {
    return error("{} belongs to another user", printable(state_folder.native()));
  }
  const Path folder = state_folder / index_folder_name;
  EGRET_TRY(make_private_folder(folder));
  Store store;
  store.database_ = folder / "audit.sqlite";
  store.stamp_file_ = folder / "stamp";
  EGRET_ASSIGN(store.lock_, open_file(store.stamp_file_, O_RDWR | O_CREAT));
  while (::flock(store.lock_.get(), LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK) return system_error("cannot lock {}", printable(folder.native()));
    progress(Step::waiting, 0, 0);
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return store;
}

bool Store::is_untouched() const {
  const auto stored = read_at(lock_.get(), 0, longest_stamp, "the stamp");
  return stored && (*stored == updating_stamp || *stored == stamp());
}

Result<Connection> Store::connect() const {
  // SQLite gives its other files this one's mode.
  std::error_code unknown;
  if (!exists(database_, unknown)) EGRET_TRY(open_file(database_, O_WRONLY | O_CREAT));
  EGRET_ASSIGN(auto database, Connection::open(database_.native()));
  // Secure deletion: what is pruned from the log must not linger here.
  EGRET_TRY(database.run(
      "PRAGMA page_size = 8192; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
      "PRAGMA secure_delete = ON"));
  return database;
}

Status Store::remove() const {
  EGRET_TRY(write_stamp(""));
  for (const char* suffix : {"-wal", "-shm", "-journal", ""}) {
    const std::string file = database_.native() + suffix;
    if (::unlink(file.c_str()) != 0 && errno != ENOENT) {
      return system_error("cannot remove {}", printable(file));
    }
  }
  return {};
}

Status Store::begin_update() const { return write_stamp(updating_stamp); }

Status Store::end_update(Connection& database) const {
  EGRET_TRY(database.checkpoint());
  for (const char* suffix : {"", "-wal"}) backdate(database_.native() + suffix);
  return write_stamp(stamp());
}

Status Store::check_room(std::int64_t log_bytes) const {
  std::error_code unknown;
  const auto room = std::filesystem::space(stamp_file_, unknown);
  if (unknown || std::cmp_greater_equal(room.available / 2, log_bytes)) return {};
  return error("its disk is too full");
}

std::string Store::stamp() const {
  std::string text = std::to_string(index_version);
  for (const char* suffix : {"", "-wal"}) {
    struct stat info {};
    if (::stat((database_.native() + suffix).c_str(), &info) != 0 || info.st_size == 0) continue;
    text += fmt::format(" {}:{}:{}.{}", info.st_ino, info.st_size, info.st_mtim.tv_sec,
                        info.st_mtim.tv_nsec);
  }
  return text;
}

// The file never passes through being empty, so being killed here seldom costs a rebuild.
Status Store::write_stamp(std::string_view text) const {
  const std::string name = printable(stamp_file_.native());
  EGRET_TRY(write_at(system_disk(), lock_.get(), text, 0, name));
  if (system_disk().truncate(lock_.get(), text.size()) == 0) return {};
  return system_error("cannot write {}", name);
}

}  // namespace egret::audit::index
