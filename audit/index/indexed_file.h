// What the index remembers of each file, to tell later whether it still matches.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "audit/index/sqlite.h"

namespace egret::audit::index {

struct IndexedFile {
  std::int64_t id = 0;
  std::string name;  // Within the log's folder.
  std::string run;   // As its first line has it.

  // From stat(2), when it was last looked at.
  std::string stamp;
  std::int64_t size = 0;
  std::int64_t modified = 0;  // In seconds.

  // It had no writer, and all of it was checked. While its stamp stays, it need not be opened.
  bool settled = false;

  std::int64_t indexed = 0;  // The bytes that the index covers: whole lines.
  std::int64_t checksum = 0;
  std::int64_t last_line = 0;  // The offset of the last of those lines.
  std::int64_t last_checksum = 0;

  std::string latest;           // The latest time in its chain, up to here.
  std::int64_t unreadable = 0;  // Lines that are not records.

  bool operator==(const IndexedFile&) const = default;
};

using IndexedFiles = std::map<std::int64_t, IndexedFile>;  // By id.

Result<IndexedFiles> load_files(Connection& database);
Status save_file(Connection& database, const IndexedFile& file);

// Extends a checksum over one more line. It notices change; forgery is for the verifier.
std::int64_t checksum_with(std::int64_t checksum, std::string_view line);

}  // namespace egret::audit::index
