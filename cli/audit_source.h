#pragma once

#include <functional>

#include "audit/index/index.h"
#include "cli/audit_filter.h"

namespace egret::cli {

// The log that a query reads, and the way to its index. A long update shows its progress on a
// terminal.
class LogSource {
 public:
  // It is called a second time, with a fresh index, if it fails on a stale one before `printed`.
  using Work = std::function<Status(audit::index::Index&)>;

  static Result<LogSource> open(const FilterOptions& options);

  // The folder that holds `audit/`.
  const Path& home() const { return home_; }

  // Does `work` with the state folder's index. False, with nothing done, for --log and where that
  // index cannot be kept, as on a full disk. The files themselves can still be read then.
  Result<bool> use_kept_index(const Work& work, const bool& printed = false) const;

  // The same, but there it makes a temporary index.
  Status use_any_index(const Work& work, const bool& printed) const;

 private:
  Path home_;
  bool is_ours_ = false;
};

}  // namespace egret::cli
