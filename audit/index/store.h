#pragma once

#include <string>

#include "audit/index/update.h"
#include "base/fd.h"
#include "base/file.h"

namespace egret::audit::index {

// In the state folder.
inline constexpr std::string_view index_folder_name = "index";

// The index's files, locked against other queries for as long as this object lives.
//
// SQLite notices only some damage, and checking all of it would take as long as a rebuild. So each
// update leaves a stamp of the files, and an index that anything else has written is not used.
class Store {
 public:
  static Result<Store> lock(const Path& state_folder, const Progress& progress);

  // Whether the files are as an update left them.
  bool is_untouched() const;

  // Opens the database, which is made if there is none.
  Result<Connection> connect() const;

  // Queries that have it open keep what they have.
  Status remove() const;

  // Call these around any write. If the second never comes, SQLite's own recovery is trusted.
  Status begin_update() const;
  Status end_update(Connection& database) const;

  // Fails if indexing this much of the log could fill the disk that the log needs.
  Status check_room(std::int64_t log_bytes) const;

 private:
  std::string stamp() const;
  Status write_stamp(std::string_view text) const;

  Path database_;
  Path stamp_file_;
  Fd lock_;
};

}  // namespace egret::audit::index
