#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "audit/chain_reader.h"
#include "audit/event.h"
#include "audit/filter.h"
#include "audit/log_file.h"
#include "base/file.h"
#include "base/result.h"

namespace egret::audit {

// The events of a whole log that pass a filter, oldest first. It has open only the chains that
// overlap in time, and its memory does not grow with their length. `filter` must outlive it.
class LogReader {
 public:
  // A log that does not exist yet is an empty one.
  static Result<LogReader> open(const Path& state_folder, const Filter& filter,
                                Reading reading = Reading::snapshot);

  // Nothing at the end of what has been written.
  Result<std::optional<Event>> next();

  // When following: takes in what has been written since, new runs included.
  Status refresh();

  // How many lines it has passed over, since the last call, because they are not records.
  std::size_t take_unreadable() { return std::exchange(unreadable_, 0); }

 private:
  struct Cursor {
    std::unique_ptr<ChainReader> chain;
    Event event;
  };

  LogReader(Path folder, const Filter& filter, Reading reading);

  Status discover();
  Status consider(const std::string& stem, std::vector<Path> parts);
  Status start(const std::vector<Path>& parts);
  Status advance(std::unique_ptr<ChainReader> chain);

  Path folder_;
  const Filter& filter_;
  Reading reading_;
  std::uintmax_t ledger_size_ = 0;
  std::set<std::string> known_;
  std::multimap<std::string, std::vector<Path>> unopened_;  // By the time of the first record.
  std::multimap<std::string, Cursor> ready_;                // By the time of the next event.
  std::vector<std::unique_ptr<ChainReader>> idle_;          // Live, and read to the end.
  std::size_t unreadable_ = 0;
};

}  // namespace egret::audit
