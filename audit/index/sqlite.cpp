#include "audit/index/sqlite.h"

#include <sqlite3.h>

#include "base/text.h"

namespace egret::audit::index {
namespace {

constexpr int busy_timeout_ms = 10'000;

Error failure_of(sqlite3* connection, int status) {
  const bool damaged =
      status == SQLITE_CORRUPT || status == SQLITE_NOTADB || status == SQLITE_CONSTRAINT;
  const int code = damaged ? stale_code : status == SQLITE_FULL ? ENOSPC : 0;
  return {printable(sqlite3_errmsg(connection)), code};
}

Cell cell_of(sqlite3_value* value) {
  switch (sqlite3_value_type(value)) {
    case SQLITE_NULL: return {};
    case SQLITE_INTEGER: return std::int64_t{sqlite3_value_int64(value)};
    case SQLITE_FLOAT: return sqlite3_value_double(value);
    default: break;
  }
  const auto* bytes = static_cast<const char*>(sqlite3_value_blob(value));
  const auto size = static_cast<std::size_t>(sqlite3_value_bytes(value));
  return bytes == nullptr ? std::string() : std::string(bytes, size);
}

// NOLINTNEXTLINE(performance-no-int-to-ptr): SQLite's way of saying "copy it".
const sqlite3_destructor_type copy_the_text = SQLITE_TRANSIENT;

void call_function(sqlite3_context* context, int count, sqlite3_value** values) {
  std::vector<Cell> arguments;
  arguments.reserve(static_cast<std::size_t>(count));
  for (int i = 0; i < count; ++i) arguments.push_back(cell_of(values[i]));
  const auto result = (*static_cast<Connection::Function*>(sqlite3_user_data(context)))(arguments);
  if (!result) {
    sqlite3_result_error(context, result.error().message.c_str(), -1);
    if (result.error().code == stale_code) sqlite3_result_error_code(context, SQLITE_CORRUPT);
  } else if (const auto* number = std::get_if<std::int64_t>(&*result)) {
    sqlite3_result_int64(context, *number);
  } else if (const auto* real = std::get_if<double>(&*result)) {
    sqlite3_result_double(context, *real);
  } else if (const auto* text = std::get_if<std::string>(&*result)) {
    sqlite3_result_text64(context, text->data(), text->size(), copy_the_text, SQLITE_UTF8);
  }
}

void forget_function(void* function) { delete static_cast<Connection::Function*>(function); }

}  // namespace

void Statement::Finalize::operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }

void Statement::rewind() {
  sqlite3_reset(handle());
  bound_ = 0;
  bind_status_ = SQLITE_OK;
}

void Statement::bind(std::string_view text) {
  const char* bytes = text.empty() ? "" : text.data();  // A null pointer would mean NULL.
  bind_status_ |= sqlite3_bind_text64(handle(), ++bound_, bytes, text.size(), nullptr, SQLITE_UTF8);
}

void Statement::bind(std::int64_t number) {
  bind_status_ |= sqlite3_bind_int64(handle(), ++bound_, number);
}

void Statement::bind(std::optional<std::int64_t> number) {
  if (number) return bind(*number);
  bind_status_ |= sqlite3_bind_null(handle(), ++bound_);
}

// NOLINTNEXTLINE(readability-make-member-function-const): it moves to another row.
Result<bool> Statement::step() {
  if (bind_status_ != SQLITE_OK) return error("a statement cannot take its arguments");
  const int status = sqlite3_step(handle());
  if (status == SQLITE_ROW || status == SQLITE_DONE) return status == SQLITE_ROW;
  return failure_of(sqlite3_db_handle(handle()), status);
}

Status Statement::run() {
  for (;;) {
    EGRET_ASSIGN(const bool more, step());
    if (!more) return {};
  }
}

std::int64_t Statement::number(int column) const { return sqlite3_column_int64(handle(), column); }

std::string_view Statement::text(int column) const {
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(handle(), column));
  if (bytes == nullptr) return {};
  return {bytes, static_cast<std::size_t>(sqlite3_column_bytes(handle(), column))};
}

std::vector<Cell> Statement::row() const {
  std::vector<Cell> cells;
  const int count = sqlite3_column_count(handle());
  cells.reserve(static_cast<std::size_t>(count));
  for (int i = 0; i < count; ++i) cells.push_back(cell_of(sqlite3_column_value(handle(), i)));
  return cells;
}

std::vector<std::string> Statement::column_names() const {
  std::vector<std::string> names;
  for (int i = 0; i < sqlite3_column_count(handle()); ++i) {
    const char* name = sqlite3_column_name(handle(), i);
    names.emplace_back(name != nullptr ? name : "");
  }
  return names;
}

Sql& Sql::operator+=(const Sql& more) {
  text += more.text;
  arguments.insert(arguments.end(), more.arguments.begin(), more.arguments.end());
  return *this;
}

void Connection::Close::operator()(sqlite3* connection) const { sqlite3_close_v2(connection); }

Result<Connection> Connection::open(const std::string& file) {
  Connection connection;
  sqlite3* opened = nullptr;
  const int status =
      sqlite3_open_v2(file.c_str(), &opened, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr);
  connection.connection_.reset(opened);
  if (status != SQLITE_OK) return failure_of(opened, status);
  sqlite3_busy_timeout(opened, busy_timeout_ms);
  sqlite3_db_config(opened, SQLITE_DBCONFIG_ENABLE_LOAD_EXTENSION, 0, nullptr);
  sqlite3_db_config(opened, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, nullptr);
  // Closing happens outside the index's lock, perhaps after the file has been replaced.
  sqlite3_db_config(opened, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
  return connection;
}

// These change the database, if not the object.
// NOLINTBEGIN(readability-make-member-function-const)
Status Connection::run(const std::string& script) {
  const int status = sqlite3_exec(handle(), script.c_str(), nullptr, nullptr, nullptr);
  return status == SQLITE_OK ? Status() : failure_of(handle(), status);
}

Result<Statement> Connection::prepare(std::string_view sql, std::string_view* rest) {
  Statement statement;
  sqlite3_stmt* prepared = nullptr;
  const char* end = sql.data();
  const int status =
      sqlite3_prepare_v2(handle(), sql.data(), static_cast<int>(sql.size()), &prepared, &end);
  statement.statement_.reset(prepared);
  if (status != SQLITE_OK) return failure_of(handle(), status);
  if (rest != nullptr) *rest = sql.substr(static_cast<std::size_t>(end - sql.data()));
  return statement;
}

Result<Statement> Connection::prepare(const Sql& sql) {
  EGRET_ASSIGN(auto statement, prepare(sql.text));
  for (const auto& text : sql.arguments) {
    statement.bind_status_ |=
        sqlite3_bind_text64(statement.handle(), ++statement.bound_, text.data(), text.size(),
                            copy_the_text, SQLITE_UTF8);
  }
  return statement;
}

Result<std::int64_t> Connection::number(const Sql& sql) {
  EGRET_ASSIGN(auto statement, prepare(sql));
  EGRET_ASSIGN(const bool answered, statement.step());
  return answered ? statement.number(0) : 0;
}

Status Connection::define(const char* name, int arguments, Function function) {
  const int status = sqlite3_create_function_v2(handle(), name, arguments, SQLITE_UTF8,
                                                new Function(std::move(function)), call_function,
                                                nullptr, nullptr, forget_function);
  return status == SQLITE_OK ? Status() : failure_of(handle(), status);
}

Status Connection::checkpoint() {
  sqlite3_busy_timeout(handle(), 0);
  const int status =
      sqlite3_wal_checkpoint_v2(handle(), "main", SQLITE_CHECKPOINT_TRUNCATE, nullptr, nullptr);
  sqlite3_busy_timeout(handle(), busy_timeout_ms);
  return status == SQLITE_OK || status == SQLITE_BUSY ? Status() : failure_of(handle(), status);
}
// NOLINTEND(readability-make-member-function-const)

}  // namespace egret::audit::index
