// One connection to PostgreSQL. Calls block, each for a bounded time. For one thread at a time.
#pragma once

#include <chrono>
#include <concepts>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "base/secret.h"

struct pg_conn;
struct pg_result;

namespace egret::fleet {

// A parameter of a statement, which never becomes part of its text.
struct Argument {
  Argument(std::string value) : text(std::move(value)) {}
  Argument(std::string_view value) : text(value) {}
  Argument(std::optional<std::string> value) : text(std::move(value)) {}
  template <std::integral Number>
  Argument(Number value) : text(std::to_string(value)) {}

  std::optional<std::string> text;
};

// A null reads as empty, zero or false.
class Rows {
 public:
  explicit Rows(pg_result* result);

  int size() const;
  std::string_view text(int row, int column) const;
  std::uint64_t number(int row, int column) const;  // At most the type's largest.
  bool flag(int row, int column) const { return text(row, column) == "t"; }

 private:
  std::shared_ptr<pg_result> result_;
};

class Database {
 public:
  // The codes of errors. After `lost`, the connection is of no more use.
  static constexpr int lost = ENOTCONN;
  static constexpr int forbidden = EACCES;
  static constexpr int bad_data = EILSEQ;
  static constexpr int busy = EBUSY;  // Another holds a lock.

  static constexpr std::chrono::seconds usual_patience{5};

  // `address` is a URL or a list of `key=value`, as libpq takes them. No error quotes it.
  static Result<Database> connect(const Secret& address);

  // The password in such an address, or nothing.
  static Secret password_in(const Secret& address);

  void set_patience(std::chrono::seconds patience) { patience_ = patience; }

  Result<Rows> ask(const char* statement, std::initializer_list<Argument> arguments = {});

  // Several statements, in one transaction unless one is open.
  Status run(const std::string& script);

  // Readable when a notification may have come.
  int fd() const;
  bool has_notifications() const { return !notifications_.empty(); }  // That came with an answer.
  Result<std::vector<std::string>> take_notifications();

 private:
  explicit Database(pg_conn* connection);

  Result<Rows> finish(bool was_sent);
  Status await_result(std::chrono::steady_clock::time_point deadline);
  void gather_notifications();
  Error loss() const;

  std::unique_ptr<pg_conn, void (*)(pg_conn*)> connection_;
  std::chrono::seconds patience_ = usual_patience;
  std::vector<std::string> notifications_;
};

}  // namespace egret::fleet
