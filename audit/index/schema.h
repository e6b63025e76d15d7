// The index's tables. They are private: an index of another version is thrown away, not converted.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "audit/index/sqlite.h"

namespace egret::audit::index {

// Raise it with any change to the tables, or to what goes into them.
inline constexpr std::int64_t index_version = 3;

// A record's id says where it is: its file's id, and then its offset. So a file is a range of ids.
inline constexpr int offset_bits = 40;
inline constexpr std::int64_t last_offset = (std::int64_t{1} << offset_bits) - 1;
inline constexpr std::int64_t last_file_id = INT64_MAX >> offset_bits;

constexpr std::int64_t record_id(std::int64_t file, std::int64_t offset) {
  return file << offset_bits | offset;
}
constexpr std::int64_t file_of(std::int64_t record) { return record >> offset_bits; }
constexpr std::int64_t offset_of(std::int64_t record) { return record & last_offset; }

// `record.path_key` is this much of a path, in lower case, or `odd_path_key` if the path has
// several readings.
inline constexpr std::size_t path_key_size = 48;
inline constexpr std::string_view odd_path_key = "%";

// `record.host_key` is the host's canonical form, backwards, so that a domain is a range of keys.
std::string host_key(std::string_view canonical_host);

// Expressions over `record r LEFT JOIN outcome o`.
namespace expression {
inline constexpr std::string_view awaits =
    "(o.id IS NULL AND r.decision = 'allow' AND r.event IN ('request', 'connect'))";
inline constexpr std::string_view status = "coalesce(o.status, r.status)";
inline constexpr std::string_view observed =
    "EXISTS (SELECT 1 FROM tag WHERE id = r.id AND kind = 'observed')";
std::string outcome();
}  // namespace expression

Status create_tables(Connection& database);

// Lookups are SQL's indexes. After a large load, sorting them anew beats keeping them up.
Status drop_lookups(Connection& database);
Status create_missing_lookups(
    Connection& database, const std::function<void(std::size_t done, std::size_t of)>& progress);

// Deletes all that came from a file, with the outcomes of its requests.
Status forget_file(Connection& database, std::int64_t file);

}  // namespace egret::audit::index
