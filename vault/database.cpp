#include "vault/database.h"

#include <sqlite3.h>

#include <system_error>

#include "base/handle.h"
#include "base/text.h"

namespace egret::vault {
namespace {

constexpr int busy_timeout_ms = 30'000;
constexpr int max_row_size = 1024 * 1024;

// The arguments outlive the statement, so SQLite need not copy them.
int bind_argument(sqlite3_stmt* statement, int index, const Database::Argument& argument) {
  if (const auto* number = std::get_if<std::int64_t>(&argument)) {
    return sqlite3_bind_int64(statement, index, *number);
  }
  if (const auto* text = std::get_if<std::string_view>(&argument)) {
    return sqlite3_bind_text64(statement, index, text->data(), text->size(), nullptr, SQLITE_UTF8);
  }
  const auto bytes = std::get<Database::Blob>(argument).bytes;
  return sqlite3_bind_blob64(statement, index, bytes.data(), bytes.size(), nullptr);
}

Database::Row current_row(sqlite3_stmt* statement) {
  Database::Row row;
  for (int column = 0; column < sqlite3_column_count(statement); ++column) {
    const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement, column));
    const auto size = static_cast<std::size_t>(sqlite3_column_bytes(statement, column));
    row.push_back(bytes == nullptr ? std::string() : std::string(bytes, size));
  }
  return row;
}

}  // namespace

void Database::Close::operator()(sqlite3* connection) const { sqlite3_close_v2(connection); }

Result<Database> Database::connect(const char* name, const Path& file) {
  Database database;
  database.file_ = file;
  sqlite3* connection = nullptr;
  const int status = sqlite3_open_v2(name, &connection, SQLITE_OPEN_READWRITE, nullptr);
  database.connection_.reset(connection);
  if (status != SQLITE_OK) return database.failure(status);

  sqlite3_busy_timeout(connection, busy_timeout_ms);
  sqlite3_limit(connection, SQLITE_LIMIT_LENGTH, max_row_size);
  // A vault has plain tables. Nothing else in its schema gets to run.
  sqlite3_db_config(connection, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, nullptr);
  sqlite3_db_config(connection, SQLITE_DBCONFIG_ENABLE_VIEW, 0, nullptr);
  sqlite3_db_config(connection, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, nullptr);
  return database;
}

Result<Database> Database::open(const Path& file) {
  EGRET_ASSIGN(Database database, connect(file.c_str(), file));
  // EXTRA is FULL, and also syncs the removal of the journal, which is the moment of commit.
  EGRET_TRY(database.run("PRAGMA synchronous = EXTRA"));
  EGRET_TRY(database.run("PRAGMA secure_delete = ON"));
  return database;
}

Result<Database> Database::draft(const Path& file) { return connect(":memory:", file); }

bool Database::has_moved() {
  int moved = 0;
  const int status =
      sqlite3_file_control(connection_.get(), "main", SQLITE_FCNTL_HAS_MOVED, &moved);
  return status != SQLITE_OK || moved != 0;
}

Result<std::string> Database::image() {
  sqlite3_int64 size = 0;
  const Handle<unsigned char, sqlite3_free> bytes(
      sqlite3_serialize(connection_.get(), "main", &size, 0));
  if (!bytes) return failure(SQLITE_NOMEM);
  return std::string(bytes.get(), bytes.get() + size);
}

Result<std::vector<Database::Row>> Database::run(std::string_view sql,
                                                 std::initializer_list<Argument> arguments) {
  sqlite3_stmt* prepared = nullptr;
  int status = sqlite3_prepare_v2(connection_.get(), sql.data(), static_cast<int>(sql.size()),
                                  &prepared, nullptr);
  const Handle<sqlite3_stmt, sqlite3_finalize> statement(prepared);
  int index = 0;
  for (const auto& argument : arguments) {
    if (status == SQLITE_OK) status = bind_argument(prepared, ++index, argument);
  }
  if (status != SQLITE_OK) return failure(status);

  std::vector<Row> rows;
  while ((status = sqlite3_step(prepared)) == SQLITE_ROW) rows.push_back(current_row(prepared));
  if (status != SQLITE_DONE) return failure(status);
  return rows;
}

Result<std::int64_t> Database::number(std::string_view sql) {
  EGRET_ASSIGN(const auto rows, run(sql));
  const auto value = rows.empty() ? std::nullopt : parse_number<std::int64_t>(rows[0][0]);
  if (!value) return damaged("a number is missing");
  return *value;
}

Status Database::transaction(Access access, const std::function<Status()>& work) {
  EGRET_TRY(run(access == Access::write ? "BEGIN IMMEDIATE" : "BEGIN"));
  Status outcome = work();
  if (outcome) {
    const auto committed = run("COMMIT");
    if (committed) return {};
    outcome = committed.error();
  }
  // This fails only if SQLite has rolled back already, or will when the file is next opened.
  static_cast<void>(run("ROLLBACK"));
  return outcome;
}

Status Database::check_integrity() {
  EGRET_ASSIGN(const auto pages, number("PRAGMA page_count"));
  EGRET_ASSIGN(const auto page_size, number("PRAGMA page_size"));
  if (pages == 0) return damaged("the file is empty");

  // SQLite reads a last page that is cut short as if it ended in zeros.
  std::error_code problem;
  const auto size = std::filesystem::file_size(file_, problem);
  if (problem) return errno_error(problem.value(), "cannot read the vault " + shown_name());
  if (size < static_cast<std::uintmax_t>(pages * page_size)) return damaged("it is cut short");

  EGRET_ASSIGN(const auto report, run("PRAGMA integrity_check(1)"));
  if (report != std::vector<Row>{{"ok"}}) return failure(SQLITE_CORRUPT);
  return {};
}

std::string Database::shown_name() const { return printable(file_.native()); }

Error Database::damaged(std::string_view how) const {
  return error(
      "the vault {} is damaged: {}. Restore it from a backup, or move it away to start a new one",
      shown_name(), how);
}

Error Database::failure(int status) const {
  switch (status) {
    case SQLITE_NOTADB: return damaged("it is not a database");
    case SQLITE_CORRUPT:
    case SQLITE_TOOBIG: return damaged("it is cut short or partly overwritten");
    case SQLITE_ERROR:  // Every statement is a constant, so it is the file that is wrong.
      return damaged("its tables are not those of a vault");
    case SQLITE_BUSY:
      return error("the vault {} is locked by another program; try again", shown_name());
    case SQLITE_CANTOPEN:
      return errno_error(sqlite3_system_errno(connection_.get()),
                         "cannot open the vault " + shown_name());
    default: return error("cannot use the vault {}: {}", shown_name(), sqlite3_errstr(status));
  }
}

}  // namespace egret::vault
