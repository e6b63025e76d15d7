#include "fleet/schema.h"

#include <algorithm>

#include "base/text.h"
#include "config/embedded.h"

namespace egret::fleet {
namespace {

constexpr std::chrono::seconds migration_patience{600};

Result<std::uint64_t> schema_version(Database& database) {
  EGRET_ASSIGN(const Rows tables, database.ask("SELECT FROM pg_tables WHERE schemaname = 'egret' "
                                               "AND tablename = 'about'"));
  if (tables.size() == 0) return std::uint64_t{0};
  const auto about = database.ask("SELECT version FROM egret.about");
  if (about) return about->number(0, 0);
  if (about.error().code != Database::forbidden) return about.error();
  return error(
      "this role may not use the fleet's schema; its owner can allow that with `egret "
      "fleet grant`");
}

// Of gateways that start together, one does it while the others wait.
Status migrate(Database& database, std::uint64_t latest) {
  database.set_patience(migration_patience);
  EGRET_TRY(database.run("BEGIN; SELECT pg_advisory_xact_lock(hashtext('egret schema'))"));
  EGRET_ASSIGN(std::uint64_t version, schema_version(database));
  while (++version <= latest) {
    EGRET_ASSIGN(const auto file,
                 config::find_embedded("fleet", std::to_string(version), "schema"));
    EGRET_TRY(database.run(std::string(file.text)));
    EGRET_TRY(database.ask("UPDATE egret.about SET version = $1", {version}));
  }
  database.set_patience(Database::usual_patience);
  return database.run("COMMIT");
}

}  // namespace

Result<Connection> Connection::open(const Secret& address) {
  EGRET_ASSIGN(Database database, Database::connect(address));
  const std::uint64_t latest = config::embedded_files("fleet").size();
  EGRET_ASSIGN(const std::uint64_t version, schema_version(database));
  if (version > latest) {
    return error("the fleet's schema is at version {}, and this egret knows only {}; upgrade it",
                 version, latest);
  }
  if (const Status made = version < latest ? migrate(database, latest) : Status(); !made) {
    if (made.error().code != Database::forbidden) return made.error();
    return error("this role may not {} the fleet's schema; run `egret fleet setup` as {}",
                 version == 0 ? "make" : "upgrade",
                 version == 0 ? "the database's owner" : "the schema's owner");
  }
  EGRET_ASSIGN(const Rows about, database.ask("SELECT id FROM egret.about"));
  const std::string_view id = about.text(0, 0);
  if (id.empty() || !std::ranges::all_of(id, [](char c) { return is_alnum(c) || c == '-'; }))
    return error("the fleet's schema is damaged: egret.about has no id");
  return Connection{std::move(database), std::string(id)};
}

}  // namespace egret::fleet
