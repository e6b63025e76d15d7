#include "audit/index/selection.h"

#include <algorithm>

#include "audit/index/schema.h"
#include "base/text.h"
#include "policy/path_readings.h"

namespace egret::audit::index {
namespace {

// Counting a lookup's entries is cheap beside reading their rows. They are counted up to a limit,
// which grows until one lookup is within it. Past the last, reading everything is as quick.
constexpr std::int64_t first_count_limit = 2'000;
constexpr std::int64_t last_count_limit = 1'024'000;

// Each alternative is a term of one compound SELECT, and SQLite takes only so many.
constexpr std::size_t most_alternatives = 200;

using Alternatives = std::vector<Sql>;  // SELECTs of ids. Every match is in one of them.

Sql within_times(const Filter& filter, std::string_view column) {
  Sql sql;
  if (filter.since) sql += {fmt::format(" AND {} >= ?", column), {timestamp(*filter.since)}};
  if (filter.until) sql += {fmt::format(" AND {} <= ?", column), {timestamp(*filter.until)}};
  return sql;
}

Sql is_one_of(std::string_view column, const std::vector<std::string>& names) {
  const std::vector<char> marks(names.size(), '?');
  return {fmt::format("{} IN ({})", column, fmt::join(marks, ",")), names};
}

Sql starts_with_key(std::string_view column, const std::string& prefix) {
  return {fmt::format("{0} >= ? AND {0} < ?", column), {prefix, prefix + '\xff'}};
}

Sql ids_by(std::string_view lookup, const Sql& condition, const Sql& more = {}) {
  Sql sql{fmt::format("SELECT id FROM record INDEXED BY {} WHERE ", lookup)};
  return (sql += condition) += more;
}

Sql tagged(std::string_view kind, const std::vector<std::string>& names) {
  Sql sql{fmt::format("kind = '{}' AND ", kind)};
  return sql += is_one_of("name", names);
}

Alternatives ids_of_hosts(const Filter& filter) {
  Alternatives ids;
  for (const auto& rule : filter.hosts) {
    const std::string key = host_key(rule.host().fixed_suffix());
    // A range of keys would be walked whole, whatever the times, so it must be counted whole.
    ids.push_back(rule.host().exact()
                      ? ids_by("by_host", {"host_key = ?", {key}}, within_times(filter, "time"))
                      : ids_by("by_host", starts_with_key("host_key", key)));
  }
  return ids;
}

Alternatives ids_of_paths(const Filter& filter) {
  Alternatives ids{ids_by("by_path", {"path_key = ?", {std::string(odd_path_key)}})};
  for (const auto& pattern : filter.paths) {
    if (!policy::is_plain_path(pattern.text())) return {};
    std::string prefix = to_lower(pattern.text().substr(0, pattern.text().find('*')));
    if (prefix.ends_with('/')) prefix.pop_back();
    ids.push_back(ids_by("by_path", starts_with_key("path_key", prefix.substr(0, path_key_size))));
  }
  return ids;
}

Alternatives ids_of_acts(const Filter& filter) {
  Alternatives ids;
  for (const std::string& pattern : filter.acts) {
    ids.push_back({"SELECT id FROM tag INDEXED BY by_tag WHERE kind = 'act' AND "});
    ids.back() += starts_with_key("name", pattern.substr(0, pattern.find('*')));
  }
  return ids;
}

std::vector<Sql> lookups_for(const Filter& filter) {
  std::vector<Sql> lookups;
  const auto offer = [&](const Alternatives& alternatives) {
    if (alternatives.empty() || alternatives.size() > most_alternatives) return;
    Sql& all = lookups.emplace_back();
    for (const Sql& one : alternatives) (all += {all.text.empty() ? "" : " UNION ALL "}) += one;
  };
  const auto offer_tags = [&](std::string_view kind, const std::vector<std::string>& names) {
    Sql sql{"SELECT id FROM tag INDEXED BY by_tag WHERE "};
    if (!names.empty()) offer({sql += tagged(kind, names)});
  };
  offer_tags("finding", filter.findings);
  if (filter.denied) offer({ids_by("by_denial", {"denied > 0"}, within_times(filter, "time"))});
  if (filter.observed) offer({Sql{"SELECT id FROM tag INDEXED BY by_tag WHERE kind = 'observed'"}});
  offer(ids_of_acts(filter));
  offer(ids_of_hosts(filter));
  if (!filter.runs.empty()) offer({ids_by("by_run", is_one_of("run", filter.runs))});
  if (!filter.paths.empty()) offer(ids_of_paths(filter));
  offer_tags("credential", filter.credentials);
  if (!filter.agents.empty()) offer({ids_by("by_agent", is_one_of("agent", filter.agents))});
  return lookups;
}

Result<std::int64_t> count_up_to(Connection& database, const Sql& ids, std::int64_t limit) {
  Sql sql{"SELECT count(*) FROM ("};
  return database.number((sql += ids) += {fmt::format(" LIMIT {})", limit)});
}

// Nothing if it is best to go through the range of times.
Result<std::optional<Sql>> narrowest_lookup(Connection& database, const Filter& filter) {
  const std::vector<Sql> lookups = lookups_for(filter);
  const Sql in_time = ids_by("by_time", {"1"}, within_times(filter, "time"));
  for (auto limit = first_count_limit; !lookups.empty() && limit <= last_count_limit; limit *= 8) {
    std::int64_t fewest = limit;
    std::optional<Sql> best;
    for (const Sql& lookup : lookups) {
      EGRET_ASSIGN(const auto count, count_up_to(database, lookup, fewest));
      if (count < fewest) best = lookup;
      fewest = count;
    }
    EGRET_ASSIGN(const auto count, count_up_to(database, in_time, fewest));
    if (count < fewest) break;
    if (best) return best;
  }
  return std::nullopt;
}

Sql ids_within(const IdRanges& ranges) {
  std::string list;
  for (const auto& [first, last] : ranges) {
    list += fmt::format("{}[{},{}]", list.empty() ? "" : ",", first, last);
  }
  return {
      "SELECT record.id FROM json_each(?) CROSS JOIN record"
      " ON record.id BETWEEN value ->> 0 AND value ->> 1",
      {'[' + list + ']'}};
}

// Patterns are matched by the filter itself, so that SQL cannot come to disagree with it.
Status define_patterns(Connection& database, const Filter& filter) {
  const auto text_in = [](const Cell& cell) {
    const auto* text = std::get_if<std::string>(&cell);
    return text != nullptr ? *text : std::string_view();
  };
  EGRET_TRY(database.define("wants_host", 2, [=](std::span<const Cell> cells) -> Result<Cell> {
    const auto* port = std::get_if<std::int64_t>(&cells[1]);
    return std::int64_t{filter.wants_host(text_in(cells[0]), port != nullptr ? *port : -1)};
  }));
  EGRET_TRY(database.define("wants_act", 1, [=](std::span<const Cell> cells) -> Result<Cell> {
    return std::int64_t{filter.wants_act(text_in(cells[0]))};
  }));
  return database.define("wants_path", 1, [=](std::span<const Cell> cells) -> Result<Cell> {
    return std::int64_t{filter.wants_path(text_in(cells[0]))};
  });
}

Sql condition_for(const Filter& filter) {
  Sql sql{filter.denied ? "r.denied > 0" : "1"};
  sql += within_times(filter, "r.time");
  if (!filter.runs.empty()) (sql += {" AND "}) += is_one_of("r.run", filter.runs);
  if (!filter.agents.empty()) (sql += {" AND "}) += is_one_of("r.agent", filter.agents);
  if (!filter.hosts.empty()) sql += {" AND wants_host(r.host, r.port)"};
  if (!filter.paths.empty()) sql += {" AND wants_path(r.path)"};
  if (filter.observed) sql += {fmt::format(" AND {}", expression::observed)};
  if (!filter.acts.empty())
    sql += {" AND EXISTS (SELECT 1 FROM tag WHERE id = r.id AND kind = 'act' AND wants_act(name))"};
  for (const auto& [kind, names] :
       {std::pair("credential", &filter.credentials), std::pair("finding", &filter.findings)}) {
    if (names->empty()) continue;
    sql += {" AND EXISTS (SELECT 1 FROM tag WHERE id = r.id AND "};
    (sql += tagged(kind, *names)) += {")"};
  }
  return sql;
}

}  // namespace

Result<Selection> select(Connection& database, const Filter& filter, Order order,
                         const std::optional<IdRanges>& within) {
  EGRET_TRY(define_patterns(database, filter));
  EGRET_ASSIGN(const auto ids, within ? Result<std::optional<Sql>>(ids_within(*within))
                                      : narrowest_lookup(database, filter));
  const bool by_time = !ids && (order == Order::by_time || filter.since || filter.until);
  Selection selection{fmt::format("record r {} LEFT JOIN outcome o ON o.id = r.id",
                                  by_time ? "INDEXED BY by_time" : "NOT INDEXED"),
                      condition_for(filter)};
  if (ids) ((selection.condition += {" AND r.id IN ("}) += *ids) += {")"};
  return selection;
}

Result<std::string> time_order(Connection& database, const Filter& filter) {
  const Sql steps = ids_by("by_step", {"turn IS NOT NULL"}, within_times(filter, "time"));
  EGRET_ASSIGN(const auto stepped, count_up_to(database, steps, 1));
  return stepped != 0 ? "coalesce(r.turn, r.time)" : "r.time";
}

}  // namespace egret::audit::index
