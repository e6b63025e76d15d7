// A SQLite index of the log. The files are the record: the index only says where to look in them,
// and can be deleted at any time. Queries keep it up to date; a gateway never touches it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>

#include "audit/event.h"
#include "audit/filter.h"
#include "audit/index/update.h"
#include "audit/log_file.h"

namespace egret::audit::index {

class Store;

// The index as it stood when it was opened. Holding it delays no other query, and no run.
//
// Its database has two functions: `is_live(id)`, whether a record's chain has a writer, and
// `event_json(id, time, at)`, which is fetch().
class Index {
 public:
  enum class Start {
    from_kept,  // Unless that is lost, damaged or of another version.
    afresh,     // For after an error with `stale_code`.
  };

  // Brings the state folder's index up to date, first waiting for any other query that is at it.
  // A log that does not exist is an empty one, and nothing is made for it.
  static Result<std::unique_ptr<Index>> open(const Path& state_folder, const Progress& progress,
                                             Start start = Start::from_kept);

  // Indexes the log in `home` into a nameless temporary file, and writes nothing in `home`.
  static Result<std::unique_ptr<Index>> temporary(const Path& home, const Progress& progress);

  Index(const Index&) = delete;
  Index& operator=(const Index&) = delete;
  ~Index() = default;

  Connection& database() { return database_; }
  const IndexedFiles& files() const { return files_; }

  // Reads an event from the log, joined to the outcome at `at` unless that is 0. Nothing if its
  // file has been pruned since. Fails with `stale_code` if the record there is not of that time.
  Result<std::optional<Event>> fetch(std::int64_t id, std::string_view time, std::int64_t at);

  // How many lines are not records, in the files that could hold what `filter` wants.
  std::size_t unreadable_lines(const Filter& filter) const;

 private:
  Index(Path folder, Connection database);

  static Result<std::unique_ptr<Index>> open_stored(const Store& store, const Path& folder,
                                                    const Progress& progress);
  Status hold_still();
  Result<std::optional<Event>> read_record(std::int64_t id);

  Path folder_;
  Connection database_;
  IndexedFiles files_;
  std::set<std::int64_t> live_;
  std::map<std::int64_t, LogFile> open_files_;
};

}  // namespace egret::audit::index
