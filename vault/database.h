// The little of SQLite that the vault needs. Only ciphertext passes through here.
#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/file.h"
#include "base/result.h"

struct sqlite3;

namespace egret::vault {

// One connection, for one thread. Errors speak of the vault and name its file.
class Database {
 public:
  struct Blob {
    std::string_view bytes;
  };
  using Argument = std::variant<std::int64_t, std::string_view, Blob>;
  using Row = std::vector<std::string>;  // Numbers are in decimal, and NULL is empty.

  // Never creates the file.
  static Result<Database> open(const Path& file);

  // An empty database in memory, whose image() is meant for `file`.
  static Result<Database> draft(const Path& file);
  Result<std::string> image();

  // Runs one statement.
  Result<std::vector<Row>> run(std::string_view sql,
                               std::initializer_list<Argument> arguments = {});

  // Runs a statement whose answer is one number.
  Result<std::int64_t> number(std::string_view sql);

  // All of `work` takes effect, or none. A writer waits its turn before `work` starts.
  enum class Access { read, write };
  Status transaction(Access access, const std::function<Status()>& work);

  // Checks SQLite's own structures and the file's size. Call it within a transaction.
  Status check_integrity();

  // Whether the file has been renamed, replaced or deleted since it was opened.
  bool has_moved();

  // The error for a file that is not as egret left it.
  Error damaged(std::string_view how) const;
  std::string shown_name() const;

 private:
  struct Close {
    void operator()(sqlite3* connection) const;
  };

  static Result<Database> connect(const char* name, const Path& file);
  Error failure(int status) const;

  std::unique_ptr<sqlite3, Close> connection_;
  Path file_;
};

}  // namespace egret::vault
