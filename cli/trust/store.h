// What the operator has accepted, kept in `trust/` in the state folder.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/fd.h"
#include "base/file.h"
#include "cli/trust/snapshot.h"
#include "cli/trust/write_history.h"

namespace egret::cli::trust {

enum class Standing {
  used,     // Named with -c and used. That does not make it safe to discover.
  trusted,  // By `trust`, by `init` or at a prompt.
};

struct Record {
  Snapshot snapshot;
  Standing standing = Standing::used;
};

// Holds the store's lock for as long as it lives, so never wait for the operator with one open.
class Store {
 public:
  static Result<Store> open();

  // The last version that was accepted of the policy at this path.
  Result<std::optional<Record>> find(const Path& policy) const;
  Status save(const Snapshot& snapshot, Standing standing) const;

  // Why `now` needs the operator's word before it is used, or nothing if it does not.
  Result<std::optional<std::string>> reason_to_distrust(const Snapshot& now, bool discovered) const;

  Result<WriteHistory> history() const;

  // Notes that a run can write `places`, from now until the matching run_ended().
  Status run_started(const std::vector<Path>& places) const;
  Status run_ended(const std::vector<Path>& places) const;

 private:
  Store(Path folder, Fd lock) : folder_(std::move(folder)), lock_(std::move(lock)) {}

  Path record_file(const Path& policy) const;
  Status update_history(const std::vector<Path>& places,
                        void (WriteHistory::*note)(const Path&, Moment), Moment now) const;

  Path folder_;
  Fd lock_;
};

}  // namespace egret::cli::trust
