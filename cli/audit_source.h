#pragma once

#include <functional>

#include "audit/index/index.h"
#include "cli/audit_filter.h"

namespace egret::cli {

struct FleetAccess;

// The log that a query reads, and the way to its index. A long update shows its progress on a
// terminal.
class LogSource {
 public:
  // It is called a second time, with a fresh index, if it fails on a stale one before `printed`.
  using Work = std::function<Status(audit::index::Index&)>;

  // The one that --log names, or else the fleet's unless that is null, or else the state folder's.
  // Of a fleet's it fetches what `wanted` needs, now and before each further use of the index.
  static Result<LogSource> open(const FilterOptions& options,
                                std::shared_ptr<const FleetAccess> fleet, audit::Filter wanted);

  // The same for a command, which goes by -c and says if a gateway is silent.
  static Result<LogSource> open(const FilterOptions& options, const Globals& globals,
                                audit::Filter wanted);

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
  std::shared_ptr<const FleetAccess> fleet_;
  audit::Filter wanted_;
  mutable bool has_been_used_ = false;
};

}  // namespace egret::cli
