#include "audit/index/indexed_file.h"

#include <zlib.h>

namespace egret::audit::index {

Result<IndexedFiles> load_files(Connection& database) {
  EGRET_ASSIGN(auto rows, database.prepare("SELECT * FROM file"));
  IndexedFiles files;
  for (;;) {
    EGRET_ASSIGN(const bool more, rows.step());
    if (!more) return files;
    files[rows.number(0)] = {.id = rows.number(0),
                             .name = std::string(rows.text(1)),
                             .run = std::string(rows.text(2)),
                             .stamp = std::string(rows.text(3)),
                             .size = rows.number(4),
                             .modified = rows.number(5),
                             .settled = rows.number(6) != 0,
                             .indexed = rows.number(7),
                             .checksum = rows.number(8),
                             .last_line = rows.number(9),
                             .last_checksum = rows.number(10),
                             .latest = std::string(rows.text(11)),
                             .unreadable = rows.number(12)};
  }
}

Status save_file(Connection& database, const IndexedFile& file) {
  EGRET_ASSIGN(auto save, database.prepare("REPLACE INTO file VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?)"));
  return save
      .with(file.id, file.name, file.run, file.stamp, file.size, file.modified,
            std::int64_t{file.settled}, file.indexed, file.checksum, file.last_line,
            file.last_checksum, file.latest, file.unreadable)
      .run();
}

std::int64_t checksum_with(std::int64_t checksum, std::string_view line) {
  auto sum = static_cast<uLong>(checksum);
  if (!line.empty()) sum = crc32_z(sum, reinterpret_cast<const Bytef*>(line.data()), line.size());
  const Bytef newline = '\n';
  return static_cast<std::int64_t>(crc32_z(sum, &newline, 1));
}

}  // namespace egret::audit::index
