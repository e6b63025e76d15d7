// The little of SQLite that the index needs. A connection and its statements are for one thread.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/result.h"

struct sqlite3;
struct sqlite3_stmt;

namespace egret::audit::index {

// The code of an error that building the index afresh would cure.
inline constexpr int stale_code = EBADMSG;

// A value of SQL's. A blob reads as text, so text may hold any bytes.
using Cell = std::variant<std::monostate, std::int64_t, double, std::string>;

class Statement {
 public:
  // Starts it again with these arguments. Texts are not copied, and must outlast the steps.
  template <typename... Arguments>
  Statement& with(const Arguments&... arguments) {
    rewind();
    (bind(arguments), ...);
    return *this;
  }

  // Whether there is another row.
  Result<bool> step();

  // Steps to the end.
  Status run();

  // Of the present row. NULL reads as 0 or as empty.
  std::int64_t number(int column) const;
  std::string_view text(int column) const;
  std::vector<Cell> row() const;

  std::vector<std::string> column_names() const;
  sqlite3_stmt* handle() const { return statement_.get(); }

 private:
  friend class Connection;
  struct Finalize {
    void operator()(sqlite3_stmt* statement) const;
  };

  void rewind();
  void bind(std::string_view text);
  void bind(std::int64_t number);
  void bind(std::optional<std::int64_t> number);

  std::unique_ptr<sqlite3_stmt, Finalize> statement_;
  int bound_ = 0;
  int bind_status_ = 0;
};

// SQL, and the texts that its question marks stand for.
struct Sql {
  std::string text;
  std::vector<std::string> arguments;

  Sql& operator+=(const Sql& more);
};

class Connection {
 public:
  using Function = std::function<Result<Cell>(std::span<const Cell>)>;

  // Never creates the file. With an empty name the database is temporary, and has no name on disk.
  static Result<Connection> open(const std::string& file);

  // Runs any number of statements.
  Status run(const std::string& script);

  // The first statement of `sql`. What follows it goes to `rest`. It has no handle if it is empty.
  Result<Statement> prepare(std::string_view sql, std::string_view* rest = nullptr);
  Result<Statement> prepare(const Sql& sql);

  // Runs a statement whose answer is one number.
  Result<std::int64_t> number(const Sql& sql);

  // Makes `function` callable from SQL, in place of any of that name.
  Status define(const char* name, int arguments, Function function);

  // Moves the write-ahead log into the file, as far as readers allow. It waits for none.
  Status checkpoint();

  sqlite3* handle() const { return connection_.get(); }

 private:
  struct Close {
    void operator()(sqlite3* connection) const;
  };

  std::unique_ptr<sqlite3, Close> connection_;
};

}  // namespace egret::audit::index
