#include "cli/environment/cache.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <tuple>

#include "base/crypto.h"
#include "base/environment.h"
#include "base/remove_tree.h"
#include "base/text.h"
#include "cli/console.h"
#include "cli/trust/table.h"
#include "cli/trust/write_history.h"
#include "sandbox-launcher/host_path.h"

namespace egret::cli {
namespace {

constexpr std::size_t slot_digits = 32;
constexpr std::size_t generation_digits = 8;
constexpr std::string_view cache_record_kind = "egret-environment";
constexpr std::string_view cache_engine_kind = "egret-environment-engine";
constexpr std::string_view cache_user_kind = "egret-environment-user";

// The byte of `cache/lock` that is held while a folder is made or claimed for removal.
constexpr std::int64_t folders_byte = 0;

// A record that cannot be read is as good as none: the environment is made again.
std::optional<CacheRecord> read_cache_record(const Path& folder) {
  const auto rows = trust::read_table(folder / "record", cache_record_kind);
  if (!rows || rows->empty() || rows->front().size() != 8) return std::nullopt;
  const trust::Row& row = rows->front();
  const auto made = parse_number<std::int64_t>(row[4]);
  const auto size = parse_number<std::uint64_t>(row[5]);
  if (!made || !size) return std::nullopt;
  CacheRecord record{row[0], row[1], row[2], row[3], *made, *size, row[6], row[7]};
  for (const trust::Row& variable : *rows) {
    if (variable.size() == 2) record.variables[variable[0]] = variable[1];
  }
  return record;
}

Fd hold_cache_folder(const Path& folder, int how) {
  Fd hold(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  return hold && ::flock(hold.get(), how | LOCK_NB) == 0 ? std::move(hold) : Fd();
}

// The note of its engine goes last, so that an image is never forgotten.
Status erase_cache_folder(const Path& folder) {
  EGRET_TRY(remove_tree(folder / "record"));
  EGRET_ASSIGN(const auto rows, trust::read_table(folder / "engine", cache_engine_kind));
  for (const trust::Row& row : rows) {
    EGRET_ASSIGN(const auto layer, sandbox::docker::Layer::named(row.front(), folder.filename()));
    EGRET_TRY(layer.remove());
  }
  return remove_tree(folder);
}

// The policy, and then the names of its entries.
trust::Row read_cache_user(const Path& file) {
  const auto rows = trust::read_table(file, cache_user_kind);
  return rows && !rows->empty() ? rows->front() : trust::Row{""};
}

std::int64_t time_of_change(const Path& path) {
  struct stat info {};
  return ::stat(path.c_str(), &info) == 0 ? info.st_mtime : 0;
}

}  // namespace

// NOLINTNEXTLINE(bugprone-exception-escape): only running out of memory could throw.
CacheEntry::~CacheEntry() {
  if (!hold_ || record_) return;
  if (const Status erased = erase_cache_folder(folder_); !erased) debug(erased.error().message);
}

Result<sandbox::docker::Layer> CacheEntry::claim_layer(const Path& engine_socket) const {
  EGRET_ASSIGN(auto layer, sandbox::docker::Layer::named(engine_socket, name()));
  EGRET_TRY(trust::write_table(folder_ / "engine", cache_engine_kind, {{engine_socket.native()}}));
  return layer;
}

Status CacheEntry::finish(CacheRecord record) {
  EGRET_TRY(remove_tree(scratch()));
  if (::syncfs(hold_.get()) != 0) return system_error("cannot write {}", sandbox::shown(folder_));
  record.made = trust::present();
  std::vector<trust::Row> rows{{record.kind, record.policy.native(), record.runtime,
                                record.runtime_entry, std::to_string(record.made),
                                std::to_string(record.size), record.image, record.base_image}};
  for (const auto& [name, value] : record.variables) rows.push_back({name, value});
  EGRET_TRY(trust::write_table(folder_ / "record", cache_record_kind, rows));
  record_ = std::move(record);
  return {};
}

Result<Cache> Cache::locate() {
  EGRET_ASSIGN(const Path state, state_folder());
  return Cache(sandbox::resolve(state / "cache").path);
}

std::string Cache::slot_for(const Path& policy, std::string_view key) {
  return sha256(fmt::format("{}\n{}", key, policy.native())).hex().substr(0, slot_digits);
}

std::vector<std::string> Cache::entry_names(std::string_view slot) const {
  auto names = names_in(folder_);
  std::erase_if(names, [slot](const std::string& name) {
    return name.size() != slot_digits + 1 + generation_digits || !name.starts_with(slot) ||
           !std::ranges::all_of(name, [](char c) { return is_alnum(c) || c == '-'; });
  });
  return names;
}

Result<std::optional<CacheEntry>> Cache::find(const std::string& slot) const {
  std::optional<CacheEntry> newest;
  const auto names = entry_names(slot);
  if (names.empty()) return newest;
  EGRET_ASSIGN(const Fd steady, lock_byte(folders_byte, false));
  for (const std::string& name : names) {
    Fd hold = hold_cache_folder(folder_ / name, LOCK_SH);
    auto record = hold ? read_cache_record(folder_ / name) : std::nullopt;
    if (!record || (newest && newest->record().made > record->made)) continue;
    if (sandbox::is_folder(folder_ / name / "tree"))
      newest.emplace(folder_ / name, std::move(hold), std::move(record));
  }
  return newest;
}

// Bytes of one file are locked, so that no lock is ever left to clean up.
Result<Fd> Cache::lock_byte(std::int64_t offset, bool says_so) const {
  EGRET_ASSIGN(Fd file, open_file(folder_ / "lock", O_RDWR | O_CREAT));
  struct flock byte {
    .l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = offset, .l_len = 1
  };
  if (::fcntl(file.get(), F_OFD_SETLK, &byte) == 0) return file;
  if (says_so) say("waiting for another egret, which is making the same environment");
  while (::fcntl(file.get(), F_OFD_SETLKW, &byte) != 0) {
    if (errno != EINTR) return system_error("cannot lock {}", sandbox::shown(folder_));
  }
  return file;
}

Result<Fd> Cache::take_turn(const std::string& slot) const {
  EGRET_TRY(open_state_folder());
  EGRET_TRY(make_private_folder(folder_));
  return lock_byte(1 + parse_number<std::int64_t>(slot.substr(0, 14), 16).value_or(0), true);
}

Result<CacheEntry> Cache::begin(const std::string& slot) const {
  EGRET_TRY(open_state_folder());
  EGRET_TRY(make_private_folder(folder_));
  for (const std::string& name : entry_names()) {
    if (!sandbox::is_present(folder_ / name / "record")) std::ignore = remove(name);
  }
  EGRET_ASSIGN(const Fd steady, lock_byte(folders_byte, false));
  const Path folder = folder_ / fmt::format("{}-{}", slot, random_hex(generation_digits));
  EGRET_TRY(make_private_folder(folder));
  Fd hold = hold_cache_folder(folder, LOCK_SH);
  if (!hold) return system_error("cannot lock {}", sandbox::shown(folder));
  CacheEntry entry(folder, std::move(hold), std::nullopt);
  EGRET_TRY(make_private_folder(entry.tree()));
  EGRET_TRY(make_private_folder(entry.scratch()));
  return entry;
}

void Cache::retire(const std::string& slot, const std::string& kept) const {
  for (const std::string& name : entry_names(slot)) {
    if (name == kept) continue;
    ::unlink((folder_ / name / "record").c_str());
    if (const auto removed = remove(name); !removed) say("warning: {}", removed.error().message);
  }
}

Status Cache::note_use(const Path& policy, const CacheEntry& entry) const {
  const Path file = folder_ / "users" / sha256(policy.native()).hex();
  const trust::Row row{policy.native(), entry.name(), entry.record().runtime_entry};
  if (read_cache_user(file) == row && ::utimensat(AT_FDCWD, file.c_str(), nullptr, 0) == 0)
    return {};
  EGRET_TRY(make_private_folder(file.parent_path()));
  return trust::write_table(file, cache_user_kind, {row});
}

Result<std::vector<Cache::Listed>> Cache::list() const {
  std::vector<Listed> entries;
  const auto names = entry_names();
  if (names.empty()) return entries;
  EGRET_ASSIGN(const Fd steady, lock_byte(folders_byte, false));
  entries.reserve(names.size());
  for (const std::string& name : names) {
    entries.push_back({.name = name,
                       .record = read_cache_record(folder_ / name),
                       .used = time_of_change(folder_ / name),
                       .is_held = !hold_cache_folder(folder_ / name, LOCK_EX)});
  }
  for (const std::string& user : names_in(folder_ / "users")) {
    const trust::Row row = read_cache_user(folder_ / "users" / user);
    for (Listed& entry : entries) {
      if (std::ranges::count(row, entry.name) == 0) continue;
      entry.users.emplace_back(row.front());
      entry.used = std::max(entry.used, time_of_change(folder_ / "users" / user));
    }
  }
  return entries;
}

Result<bool> Cache::remove(const std::string& name) const {
  EGRET_ASSIGN(Fd steady, lock_byte(folders_byte, false));
  const Fd hold = hold_cache_folder(folder_ / name, LOCK_EX);
  steady.reset();
  if (!hold) return false;
  EGRET_TRY(erase_cache_folder(folder_ / name));
  return true;
}

void Cache::forget_idle_users() const {
  const auto names = entry_names();
  for (const std::string& user : names_in(folder_ / "users")) {
    const Path file = folder_ / "users" / user;
    const trust::Row row = read_cache_user(file);
    if (std::ranges::find_first_of(row, names) == row.end() && user.size() == 2 * sizeof(Digest))
      ::unlink(file.c_str());
  }
}

}  // namespace egret::cli
