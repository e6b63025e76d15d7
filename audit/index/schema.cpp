#include "audit/index/schema.h"

#include <array>

namespace egret::audit::index {
namespace {

// record    An event, or a request's intent. `turn` is the latest time so far in its chain, if
//           the clock has stepped back and its own is earlier.
// outcome   Has its intent's id. `at` is where it is itself.
// awaiting  The intents that have no outcome yet.
// tag       The credentials, findings and acts of a record and its outcome, and `observed`.
// finding   Their `finding_details`.
constexpr std::string_view table_definitions = R"(
  CREATE TABLE file (id INTEGER PRIMARY KEY, name, run, stamp, size, modified, settled, indexed,
                     checksum, last_line, last_checksum, latest, unreadable);
  CREATE TABLE record (
    id INTEGER PRIMARY KEY, time TEXT, turn TEXT, run TEXT, agent TEXT, event TEXT, seq INTEGER,
    denied INTEGER, decision TEXT, host TEXT, host_key TEXT, port INTEGER, odd_path INTEGER,
    path TEXT, status INTEGER, reason TEXT, method TEXT, scheme TEXT, rule TEXT, preset TEXT,
    client TEXT, address TEXT, query TEXT, detail TEXT,
    path_key TEXT AS (iif(odd_path, '{}', lower(substr(path, 1, {})))));
  CREATE TABLE outcome (id INTEGER PRIMARY KEY, at INTEGER, outcome TEXT, status INTEGER,
                        bytes_out INTEGER, bytes_in INTEGER, duration_ms INTEGER, error TEXT);
  CREATE TABLE awaiting (chain TEXT, seq INTEGER, id INTEGER, PRIMARY KEY (chain, seq))
    WITHOUT ROWID;
  CREATE TABLE tag (id INTEGER, kind TEXT, name TEXT, PRIMARY KEY (id, kind, name)) WITHOUT ROWID;
  CREATE TABLE finding (id INTEGER, name TEXT, kind TEXT, place TEXT, fingerprint TEXT,
                        action TEXT);
  CREATE INDEX finding_by_id ON finding (id);
  PRAGMA user_version = {};
)";

struct LookupDefinition {
  std::string_view name;
  std::string_view over;
};

constexpr auto lookup_definitions = std::to_array<LookupDefinition>({
    {"by_time", "record (time)"},
    {"by_step", "record (time) WHERE turn IS NOT NULL"},
    {"by_denial", "record (time) WHERE denied > 0"},
    {"by_decision", "record (time) WHERE decision = 'deny'"},  // For `audit sql`.
    {"by_run", "record (run, seq)"},
    {"by_setup", "record (run) WHERE event IN ('run_start', 'policy')"},
    {"by_agent", "record (agent)"},
    {"by_host", "record (host_key, time)"},
    {"by_host_as_logged", "record (host)"},  // For `audit sql`.
    {"by_path", "record (path_key)"},
    {"by_tag", "tag (kind, name)"},
});

}  // namespace

std::string host_key(std::string_view canonical_host) {
  return {canonical_host.rbegin(), canonical_host.rend()};
}

std::string expression::outcome() {
  return fmt::format(
      "CASE WHEN o.id IS NOT NULL THEN o.outcome"
      " WHEN {} THEN iif(is_live(r.id), 'in_progress', 'unknown')"
      " WHEN r.event = 'request' THEN 'denied' ELSE '' END",
      awaits);
}

Status create_tables(Connection& database) {
  return database.run("BEGIN;" +
                      fmt::format(table_definitions, odd_path_key, path_key_size, index_version) +
                      "COMMIT");
}

Status drop_lookups(Connection& database) {
  for (const auto& lookup : lookup_definitions) {
    EGRET_TRY(database.run(fmt::format("DROP INDEX IF EXISTS {}", lookup.name)));
  }
  return {};
}

Status create_missing_lookups(Connection& database,
                              const std::function<void(std::size_t, std::size_t)>& progress) {
  std::size_t done = 0;
  for (const auto& [name, over] : lookup_definitions) {
    progress(done++, lookup_definitions.size());
    EGRET_TRY(database.run(fmt::format("CREATE INDEX IF NOT EXISTS {} ON {}", name, over)));
  }
  return {};
}

Status forget_file(Connection& database, std::int64_t file) {
  for (const char* table : {"record", "outcome", "awaiting", "tag", "finding"}) {
    EGRET_TRY(database.run(fmt::format("DELETE FROM {} WHERE id BETWEEN {} AND {}", table,
                                       record_id(file, 0), record_id(file, last_offset))));
  }
  return database.run(fmt::format("DELETE FROM file WHERE id = {}", file));
}

}  // namespace egret::audit::index
