#include "audit/index/views.h"

#include <sqlite3.h>

#include "audit/index/schema.h"
#include "base/text.h"

namespace egret::audit::index {
namespace {

constexpr int longest_value = 64 << 20;

// They are temporary, so that they can change with no new version of the index.
constexpr std::string_view view_definitions = R"(
  CREATE TEMP VIEW events AS SELECT
    r.time, r.run, r.agent, r.event, r.seq, r.decision, r.rule, r.preset, r.reason, r.detail,
    r.method, r.scheme, r.host, r.port, r.path, r.query, r.client, r.address,
    (SELECT json_group_array(name) FROM tag WHERE id = r.id AND kind = 'credential') AS credentials,
    (SELECT json_group_array(name) FROM tag WHERE id = r.id AND kind = 'finding') AS findings,
    {outcome} AS outcome, {status} AS status,
    coalesce(o.bytes_out, {unsent}) AS bytes_out, coalesce(o.bytes_in, {unsent}) AS bytes_in,
    coalesce(o.duration_ms, {unsent}) AS duration_ms, coalesce(o.error, '') AS error,
    event_json(r.id, r.time, o.at) AS json,
    (SELECT json_group_array(name) FROM tag WHERE id = r.id AND kind = 'act') AS acts,
    {observed} AS observed
  FROM record r LEFT JOIN outcome o ON o.id = r.id;

  CREATE TEMP VIEW requests AS SELECT * FROM events WHERE event = 'request';

  CREATE TEMP VIEW credential_uses AS SELECT {common}, t.name AS credential
  FROM tag t JOIN record r ON r.id = t.id WHERE t.kind = 'credential';

  CREATE TEMP VIEW acts AS SELECT {common}, t.name AS act
  FROM tag t JOIN record r ON r.id = t.id WHERE t.kind = 'act';

  CREATE TEMP VIEW findings AS SELECT {common}, t.name,
    coalesce(f.kind, '') AS kind, coalesce(f.place, '') AS place,
    coalesce(f.fingerprint, '') AS fingerprint, coalesce(f.action, '') AS action
  FROM tag t JOIN record r ON r.id = t.id LEFT JOIN finding f ON f.id = t.id AND f.name = t.name
  WHERE t.kind = 'finding';

  CREATE TEMP VIEW runs AS SELECT
    run, min(time) AS first, max(time) AS last, count(*) AS events,
    count(*) FILTER (WHERE event = 'request') AS requests,
    CAST(total(denied) AS INTEGER) AS denied, CAST(total(bytes_out) AS INTEGER) AS bytes_out,
    CAST(total(bytes_in) AS INTEGER) AS bytes_in
  FROM record r LEFT JOIN outcome o ON o.id = r.id GROUP BY run;

  -- Their first use declares a table, which the guard would refuse.
  SELECT 1 FROM json_each('1'), json_tree('1');
  PRAGMA query_only = ON;
)";

int allow_only_reading(void* /*context*/, int action, const char* /*first*/, const char* second,
                       const char* /*database*/, const char* /*view*/) {
  if (action == SQLITE_FUNCTION) {
    const bool loads_code = iequals(second, "load_extension") || iequals(second, "fts3_tokenizer");
    return loads_code ? SQLITE_DENY : SQLITE_OK;
  }
  const bool reads = action == SQLITE_SELECT || action == SQLITE_READ || action == SQLITE_RECURSIVE;
  return reads ? SQLITE_OK : SQLITE_DENY;
}

Error not_a_select() { return error("the log is read-only: the query must be one SELECT"); }

Error explain_refusal(Connection& database, const Error& failure) {
  if (failure.code == stale_code) return failure;
  if (sqlite3_errcode(database.handle()) == SQLITE_AUTH ||
      failure.message.starts_with("cannot modify")) {
    return not_a_select();
  }
  if (!failure.message.starts_with("no such table")) return failure;
  return error("{}; the views are events, requests, credential_uses, acts, findings and runs",
               failure.message);
}

}  // namespace

Result<Statement> read_only_query(Index& index, std::string_view query) {
  Connection& database = index.database();
  EGRET_TRY(database.run(fmt::format(
      view_definitions, fmt::arg("outcome", expression::outcome()),
      fmt::arg("status", expression::status), fmt::arg("observed", expression::observed),
      fmt::arg("unsent", "iif(r.event = 'request' AND r.decision != 'allow', 0, NULL)"),
      fmt::arg("common", "r.time, r.run, r.agent, r.seq, r.decision, r.method, r.host, r.path"))));
  sqlite3_limit(database.handle(), SQLITE_LIMIT_ATTACHED, 0);
  sqlite3_limit(database.handle(), SQLITE_LIMIT_LENGTH, longest_value);
  sqlite3_set_authorizer(database.handle(), allow_only_reading, nullptr);

  std::string_view rest;
  auto statement = database.prepare(query, &rest);
  if (!statement) return explain_refusal(database, statement.error());
  if (statement->handle() == nullptr) return error("the query is empty");
  if (sqlite3_stmt_readonly(statement->handle()) == 0 || statement->column_names().empty()) {
    return not_a_select();
  }
  const auto next = database.prepare(rest);
  if (!next || next->handle() != nullptr) return not_a_select();
  return statement;
}

}  // namespace egret::audit::index
