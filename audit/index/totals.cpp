#include "audit/index/totals.h"

#include <algorithm>

#include "audit/index/schema.h"
#include "audit/index/selection.h"
#include "base/text.h"

namespace egret::audit::index {
namespace {

struct NamedExpression {
  std::string_view name;
  std::string sql;
};
using NamedExpressions = std::vector<NamedExpression>;

NamedExpressions key_expressions() {
  return {{"agent", "r.agent"},
          {"run", "r.run"},
          {"event", "r.event"},
          {"decision", "r.decision"},
          {"rule", "r.rule"},
          {"reason", "r.reason"},
          {"method", "r.method"},
          {"host", "r.host"},
          {"port", "r.port"},
          {"path", "r.path"},
          {"status", std::string(expression::status)},
          {"outcome", expression::outcome()},
          {"credential", "credential_tag.name"},
          {"finding", "finding_tag.name"},
          {"act", "act_tag.name"},
          {"hour", "strftime('%Y-%m-%d %H:00', substr(r.time, 1, 19), 'localtime')"},
          {"day", "date(substr(r.time, 1, 19), 'localtime')"}};
}

// total(), because sum() fails when it overflows, and gives NULL for no rows.
NamedExpressions total_expressions() {
  return {{"events", "count(*)"},
          {"requests", "count(*) FILTER (WHERE r.event = 'request')"},
          {"denied", "CAST(total(r.denied) AS INTEGER)"},
          {"bytes_out", "CAST(total(o.bytes_out) AS INTEGER)"},
          {"bytes_in", "CAST(total(o.bytes_in) AS INTEGER)"}};
}

std::vector<std::string_view> names_in(const NamedExpressions& expressions) {
  std::vector<std::string_view> names;
  names.reserve(expressions.size());
  for (const auto& each : expressions) names.push_back(each.name);
  return names;
}

Status check_name(std::string_view verb, std::string_view typed,
                  const std::vector<std::string_view>& names) {
  if (std::ranges::find(names, typed) != names.end()) return {};
  if (const auto meant = nearest(typed, names)) {
    return error(R"(cannot {} by "{}"; did you mean "{}"?)", verb, printable(typed), *meant);
  }
  return error("cannot {} by \"{}\"; use {}", verb, printable(typed), fmt::join(names, ", "));
}

}  // namespace

std::vector<std::string_view> group_keys() { return names_in(key_expressions()); }
std::vector<std::string_view> total_names() { return names_in(total_expressions()); }

Status Grouping::check() const {
  for (const auto& key : keys) {
    EGRET_TRY(check_name("group", key, group_keys()));
    if (std::ranges::count(keys, key) > 1) return error("cannot group by {} twice", key);
  }
  return sort ? check_name("sort", *sort, total_names()) : Status();
}

Result<Statement> totals(Index& index, const Filter& filter, const Grouping& grouping) {
  EGRET_TRY(grouping.check());
  EGRET_ASSIGN(auto selection, select(index.database(), filter, Order::any));
  std::vector<std::string> columns;
  std::vector<std::size_t> key_places;
  const NamedExpressions known = key_expressions();
  for (const auto& key : grouping.keys) {
    const auto found = std::ranges::find(known, key, &NamedExpression::name);
    columns.push_back(fmt::format("{} AS {}", found->sql, key));
    key_places.push_back(columns.size());
    if (key != "credential" && key != "finding" && key != "act") continue;
    selection.tables +=
        fmt::format(" CROSS JOIN tag {0}_tag ON {0}_tag.id = r.id AND {0}_tag.kind = '{0}'", key);
  }
  std::size_t sort_place = 0;
  for (const auto& [name, sql] : total_expressions()) {
    columns.push_back(fmt::format("{} AS {}", sql, name));
    if (name == grouping.sort.value_or("events")) sort_place = columns.size();
  }

  Sql sql{fmt::format("SELECT {} FROM {} WHERE ", fmt::join(columns, ", "), selection.tables)};
  sql += selection.condition;
  if (!grouping.keys.empty()) {
    const bool in_time =
        !grouping.sort && (grouping.keys[0] == "hour" || grouping.keys[0] == "day");
    sql += {fmt::format(" GROUP BY {0} ORDER BY {1}{2} DESC, {0}", fmt::join(key_places, ", "),
                        in_time ? "1, " : "", sort_place)};
  }
  return index.database().prepare(sql);
}

}  // namespace egret::audit::index
