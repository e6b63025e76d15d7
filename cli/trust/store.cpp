#include "cli/trust/store.h"

#include <algorithm>

#include "base/crypto.h"
#include "base/environment.h"
#include "base/text.h"
#include "cli/trust/table.h"

namespace egret::cli::trust {
namespace {

using Reason = std::optional<std::string>;

constexpr std::string_view record_kind = "egret-trusted-policy";
constexpr std::string_view history_kind = "egret-writable-places";
constexpr std::string_view history_name = "writable";

std::optional<Record> record_from(const std::vector<Row>& rows, const Path& policy) {
  Record record;
  Snapshot& snapshot = record.snapshot;
  for (const Row& row : rows) {
    if (row == Row{"standing", "trusted"}) {
      record.standing = Standing::trusted;
    } else if (row.size() == 3 && row[0] == "file") {
      snapshot.files.push_back({row[1], row[2]});
    } else if (row.size() == 2 && row[0] == "named-as") {
      snapshot.named_as = row[1];
    } else if (row.size() == 2 && row[0] == "bytes") {
      snapshot.bytes = row[1];
    } else if (row.size() == 3 && row[0] == "included") {
      snapshot.included[row[1]] = row[2];
    } else if (row != Row{"standing", "used"}) {
      return std::nullopt;
    }
  }
  const FileDigest own{policy, sha256(snapshot.bytes).hex()};
  if (snapshot.files.empty() || snapshot.files.front() != own) return std::nullopt;
  for (const auto& [path, bytes] : snapshot.included) {
    if (std::ranges::count(snapshot.files, FileDigest{path, sha256(bytes).hex()}) == 0)
      return std::nullopt;
  }
  return record;
}

const FileDigest* earlier_version(const std::optional<Record>& record, const Path& file) {
  if (!record) return nullptr;
  const auto found = std::ranges::find(record->snapshot.files, file, &FileDigest::path);
  return found == record->snapshot.files.end() ? nullptr : &*found;
}

Reason about(const Path& file, std::string_view what) {
  return fmt::format("{} {}", printable(file.native()), what);
}

// With no file changed, only a link can have taken one away, and its `deny` rules with it.
Reason find_lost_file(const Snapshot& now, const std::optional<Record>& record) {
  if (!record || !now.is_whole) return std::nullopt;
  const std::vector<FileDigest>& before = record->snapshot.files;
  const auto is_in = [](const std::vector<FileDigest>& files) {
    return [&files](const FileDigest& file) { return std::ranges::count(files, file) > 0; };
  };
  const auto lost = std::ranges::find_if_not(before, is_in(now.files));
  if (lost == before.end() || !std::ranges::all_of(now.files, is_in(before))) return std::nullopt;
  return about(lost->path, "was part of the policy when it was trusted, and is not now");
}

Reason distrust_discovered(const Snapshot& now, const std::optional<Record>& record) {
  if (!record || record->standing != Standing::trusted) return about(now.path(), "is not trusted");
  for (const FileDigest& file : now.files) {
    const FileDigest* earlier = earlier_version(record, file.path);
    if (earlier == nullptr || *earlier != file) {
      return about(file.path, "has changed since it was trusted");
    }
  }
  return std::nullopt;
}

Reason distrust_named(const Snapshot& now, const std::optional<Record>& record,
                      const WriteHistory& history) {
  // Such a link could lead to another policy, which is trusted for another purpose.
  const bool same_way = record && record->snapshot.named_as == now.named_as;
  if (!same_way && history.may_have_linked(now.named_as.parent_path())) {
    return about(now.named_as, "is behind a link that an agent may have made");
  }
  for (const FileDigest& file : now.files) {
    const FileDigest* earlier = earlier_version(record, file.path);
    if (earlier == nullptr && history.may_have_written(file.path)) {
      return about(file.path, "may have been written by an agent, in a run that could write there");
    }
    if (earlier != nullptr && *earlier != file && history.could_write(file.path)) {
      return about(file.path, "has changed since it was trusted, and a run could write there");
    }
  }
  return std::nullopt;
}

}  // namespace

Result<Store> Store::open() {
  EGRET_ASSIGN(const Path state, open_state_folder());
  const Path folder = state / "trust";
  EGRET_TRY(make_private_folder(folder));
  EGRET_ASSIGN(Fd lock, lock_file(folder / "lock"));
  return Store(folder, std::move(lock));
}

Path Store::record_file(const Path& policy) const {
  return folder_ / (sha256(policy.native()).hex() + ".policy");
}

Result<std::optional<Record>> Store::find(const Path& policy) const {
  EGRET_ASSIGN(const auto rows, read_table(record_file(policy), record_kind));
  auto record = record_from(rows, policy);
  if (!record && !rows.empty()) return damaged_table(record_file(policy));
  return record;
}

Status Store::save(const Snapshot& snapshot, Standing standing) const {
  std::vector<Row> rows{{"standing", standing == Standing::trusted ? "trusted" : "used"},
                        {"named-as", snapshot.named_as.native()}};
  for (const auto& file : snapshot.files) rows.push_back({"file", file.path.native(), file.sha256});
  rows.push_back({"bytes", snapshot.bytes});
  for (const auto& [path, bytes] : snapshot.included)
    rows.push_back({"included", path.native(), bytes});
  return write_table(record_file(snapshot.path()), record_kind, rows);
}

Result<Reason> Store::reason_to_distrust(const Snapshot& now, bool discovered) const {
  EGRET_ASSIGN(const auto record, find(now.path()));
  if (Reason lost = find_lost_file(now, record)) return lost;
  if (discovered) return distrust_discovered(now, record);
  EGRET_ASSIGN(const WriteHistory writes, history());
  return distrust_named(now, record, writes);
}

Result<WriteHistory> Store::history() const {
  EGRET_ASSIGN(const auto rows, read_table(folder_ / history_name, history_kind));
  auto writes = WriteHistory::from_rows(rows);
  if (!writes) return damaged_table(folder_ / history_name);
  return std::move(*writes);
}

Status Store::update_history(const std::vector<Path>& places,
                             void (WriteHistory::*note)(const Path&, Moment), Moment now) const {
  if (places.empty()) return {};
  EGRET_ASSIGN(WriteHistory writes, history());
  for (const Path& place : places) {
    std::error_code failure;
    const Path real = std::filesystem::weakly_canonical(place, failure);
    if (failure) return errno_error(failure.value(), "cannot find " + printable(place.native()));
    (writes.*note)(real, now);
  }
  return write_table(folder_ / history_name, history_kind, writes.rows());
}

Status Store::run_started(const std::vector<Path>& places) const {
  return update_history(places, &WriteHistory::run_started, earliest_new_stamp());
}

Status Store::run_ended(const std::vector<Path>& places) const {
  const Moment now = present();
  EGRET_TRY(update_history(places, &WriteHistory::run_ended, now));
  await_stamps_after(now);
  return {};
}

}  // namespace egret::cli::trust
