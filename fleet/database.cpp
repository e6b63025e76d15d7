#include "fleet/database.h"

#include <poll.h>
#include <sys/socket.h>

#include "base/text.h"
#include "fleet/libpq.h"

namespace egret::fleet {
namespace {

constexpr int oldest_server = 140000;

const Libpq& pq() { return *libpq(); }

using Options = std::unique_ptr<PQconninfoOption, void (*)(PQconninfoOption*)>;

// libpq's own complaint would quote the address.
Options parse_address(const Secret& address) {
  Secret text(trim(address.reveal()));
  text.append(std::string(1, '\0'));
  return {pq().PQconninfoParse(text.reveal().data(), nullptr), pq().PQconninfoFree};
}

// There, libpq would take a part of the password for the host, and name it in an error.
bool has_stray_marks(std::string_view address) {
  const auto scheme_end = address.find("://");
  if (!address.starts_with("postgres") || scheme_end == std::string_view::npos) return false;
  const std::string_view rest = address.substr(scheme_end + 3);
  const auto login_end = rest.rfind('@');
  return login_end != std::string_view::npos && rest.find_first_of("@/") < login_end;
}

std::string as_one_line(std::string_view message) {
  std::vector<std::string_view> lines = split(trim(message), '\n');
  for (std::string_view& line : lines) line = trim(line);
  return printable(fmt::to_string(fmt::join(lines, " ")));
}

Error refusal_in(const PGresult* result) {
  const auto field = [result](int name) {
    const char* text = pq().PQresultErrorField(result, name);
    return std::string_view(text != nullptr ? text : "");
  };
  const std::string_view state = field(PG_DIAG_SQLSTATE);
  return {"the fleet's database says: " + as_one_line(field(PG_DIAG_MESSAGE_PRIMARY)),
          state == "42501"           ? Database::forbidden
          : state == "55P03"         ? Database::busy
          : state.starts_with("22")  ? Database::bad_data
          : state.starts_with("57P") ? Database::lost
                                     : 0};
}

}  // namespace

Rows::Rows(pg_result* result) : result_(result, pq().PQclear) {}

int Rows::size() const { return pq().PQntuples(result_.get()); }

std::string_view Rows::text(int row, int column) const {
  const char* value = pq().PQgetvalue(result_.get(), row, column);
  if (value == nullptr) return {};
  return {value, static_cast<std::size_t>(pq().PQgetlength(result_.get(), row, column))};
}

std::uint64_t Rows::number(int row, int column) const {
  const std::string_view digits = text(row, column);
  if (digits.empty() || digits.starts_with('-')) return 0;
  return parse_number<std::uint64_t>(digits.substr(0, digits.find('.'))).value_or(UINT64_MAX);
}

Database::Database(pg_conn* connection) : connection_(connection, pq().PQfinish) {}

Result<Database> Database::connect(const Secret& address) {
  if (!libpq()) return libpq().error();
  const Options options = parse_address(address);
  if (!options || trim(address.reveal()).empty() || has_stray_marks(trim(address.reveal()))) {
    return error(
        "fleet.postgres is not a connection string; write one like "
        "postgresql://USER:PASSWORD@HOST:5432/DATABASE, with any @ or / in a part percent-encoded");
  }
  // Of two values for one key, the later counts.
  std::vector<const char*> keys{"connect_timeout", "fallback_application_name"};
  std::vector<const char*> values{"5", "egret"};
  for (const PQconninfoOption* option = options.get(); option->keyword != nullptr; ++option) {
    keys.push_back(option->keyword);
    values.push_back(option->val);
  }
  keys.insert(keys.end(), {"client_encoding", nullptr});
  values.insert(values.end(), {"UTF8", nullptr});

  Database database(pq().PQconnectdbParams(keys.data(), values.data(), 0));
  pg_conn* connection = database.connection_.get();
  if (pq().PQstatus(connection) != CONNECTION_OK || pq().PQsetnonblocking(connection, 1) != 0)
    return database.loss();
  pq().PQsetNoticeProcessor(
      connection, [](void*, const char*) {}, nullptr);
  const char* encoding = pq().PQparameterStatus(connection, "server_encoding");
  if (pq().PQserverVersion(connection) < oldest_server || encoding == nullptr ||
      !(iequals(encoding, "UTF8") || iequals(encoding, "SQL_ASCII")))
    return error("a fleet needs PostgreSQL 14 or later, and a database whose encoding is UTF8");
  EGRET_TRY(database.run("SET default_transaction_isolation = 'read committed'"));
  return database;
}

Secret Database::password_in(const Secret& address) {
  const Options options = libpq() ? parse_address(address) : Options(nullptr, nullptr);
  for (const auto* option = options.get(); option != nullptr && option->keyword != nullptr;
       ++option) {
    if (option->val != nullptr && iequals(option->keyword, "password")) return Secret(option->val);
  }
  return {};
}

Result<Rows> Database::ask(const char* statement, std::initializer_list<Argument> arguments) {
  std::vector<const char*> values;
  for (const Argument& argument : arguments) {
    if (argument.text && argument.text->find('\0') != std::string::npos)
      return Error{"PostgreSQL cannot take a text with a zero byte", bad_data};
    values.push_back(argument.text ? argument.text->c_str() : nullptr);
  }
  return finish(pq().PQsendQueryParams(connection_.get(), statement,
                                       static_cast<int>(values.size()), nullptr, values.data(),
                                       nullptr, nullptr, 0) == 1);
}

Status Database::run(const std::string& script) {
  EGRET_TRY(finish(pq().PQsendQuery(connection_.get(), script.c_str()) == 1));
  return {};
}

Result<Rows> Database::finish(bool was_sent) {
  if (!was_sent) return loss();
  const auto deadline = std::chrono::steady_clock::now() + patience_;
  for (Result<Rows> outcome = Rows(nullptr);;) {
    EGRET_TRY(await_result(deadline));
    PGresult* next = pq().PQgetResult(connection_.get());
    gather_notifications();
    if (next == nullptr)
      return pq().PQstatus(connection_.get()) == CONNECTION_OK ? outcome : loss();
    outcome = Rows(next);
    if (pq().PQresultStatus(next) == PGRES_FATAL_ERROR) outcome = refusal_in(next);
  }
}

// A server that has vanished says nothing, so only a deadline can tell.
Status Database::await_result(std::chrono::steady_clock::time_point deadline) {
  for (pg_conn* connection = connection_.get();;) {
    const int unsent = pq().PQflush(connection);
    if (unsent < 0) return loss();
    if (unsent == 0 && pq().PQisBusy(connection) == 0) return {};
    const auto left = (deadline - std::chrono::steady_clock::now()) / std::chrono::milliseconds(1);
    pollfd socket{fd(), static_cast<short>(unsent == 0 ? POLLIN : POLLIN | POLLOUT), 0};
    if (left <= 0 || ::poll(&socket, 1, static_cast<int>(left)) == 0) {
      ::shutdown(fd(), SHUT_RDWR);
      return Error{fmt::format("the fleet's database gave no answer in {}s", patience_.count()),
                   lost};
    }
    if (pq().PQconsumeInput(connection) != 1) return loss();
  }
}

int Database::fd() const { return pq().PQsocket(connection_.get()); }

Result<std::vector<std::string>> Database::take_notifications() {
  if (pq().PQconsumeInput(connection_.get()) != 1) return loss();
  gather_notifications();
  return std::exchange(notifications_, {});
}

void Database::gather_notifications() {
  while (PGnotify* notification = pq().PQnotifies(connection_.get())) {
    notifications_.emplace_back(notification->extra);
    pq().PQfreemem(notification);
  }
}

Error Database::loss() const {
  return {
      "cannot reach the fleet's database: " + as_one_line(pq().PQerrorMessage(connection_.get())),
      lost};
}

}  // namespace egret::fleet
