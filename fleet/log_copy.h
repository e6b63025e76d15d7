#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "fleet/stored_files.h"

namespace egret::fleet {

// A copy of the fleet's log in a state folder, laid out as any other log, so that the same index,
// queries and report serve it. It only grows, until the fleet prunes: that makes it a witness of
// what the database once held. Safe on any thread, and beside other processes.
class LogCopy {
 public:
  LogCopy(std::shared_ptr<Headquarters> fleet, const Path& state_folder);

  // The folder that holds its `audit/`.
  const Path& home() const { return home_; }

  // Fetches what it lacks of the files that could hold what `filter` wants. While this object
  // lives, those of live gateways read as live.
  Status refresh(const audit::Filter& filter);

  // Only drops what the fleet has pruned, which the one before does too.
  Status tidy();

 private:
  Result<Fd> take_turn();
  Status bring_up_to_date(const StoredFile& file);
  Status forget_pruned();

  const std::shared_ptr<Headquarters> fleet_;
  const Path home_;
  std::mutex mutex_;
  std::map<std::string, Fd> live_;
  std::string horizon_;
};

}  // namespace egret::fleet
