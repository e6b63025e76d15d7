#include "audit/index/events.h"

#include "audit/index/schema.h"
#include "audit/index/selection.h"

namespace egret::audit::index {
namespace {

Status fetch_each(Index& index, const Filter& filter, const Selection& selection,
                  Direction direction, const EventSink& take) {
  EGRET_ASSIGN(const auto time, time_order(index.database(), filter));
  Sql sql{fmt::format("SELECT r.id, r.time, o.at FROM {} WHERE ", selection.tables)};
  sql += selection.condition;
  sql += {fmt::format(" ORDER BY {0} {1}, r.id {1}", time,
                      direction == Direction::newest_first ? "DESC" : "ASC")};
  EGRET_ASSIGN(auto rows, index.database().prepare(sql));
  for (;;) {
    EGRET_ASSIGN(const bool more, rows.step());
    if (!more) return {};
    EGRET_ASSIGN(auto event, index.fetch(rows.number(0), rows.text(1), rows.number(2)));
    if (event && !take(std::move(*event))) return {};
  }
}

Result<std::multimap<std::string, std::int64_t>> requests_in_progress(Index& index) {
  EGRET_ASSIGN(auto rows, index.database().prepare("SELECT id FROM awaiting WHERE is_live(id)"));
  std::multimap<std::string, std::int64_t> places;
  for (;;) {
    EGRET_ASSIGN(const bool more, rows.step());
    if (!more) return places;
    // Only a file that the index knows is live.
    places.emplace(index.files().at(file_of(rows.number(0))).name, offset_of(rows.number(0)));
  }
}

}  // namespace

Status each_event(Index& index, const Filter& filter, Direction direction, const EventSink& take) {
  EGRET_ASSIGN(const auto selection, select(index.database(), filter, Order::by_time));
  return fetch_each(index, filter, selection, direction, take);
}

Result<std::string> policy_file_of(Index& index, std::string_view run, std::string_view agent) {
  const Selection setups{"record r INDEXED BY by_setup LEFT JOIN outcome o ON o.id = r.id",
                         {"r.event IN ('run_start', 'policy') AND r.run = ? AND r.agent = ?",
                          {std::string(run), std::string(agent)}}};
  std::string policy;
  EGRET_TRY(fetch_each(index, {}, setups, Direction::oldest_first, [&](const Event& event) {
    policy = event.text("policy");
    return event.find("policy") == nullptr;
  }));
  return policy;
}

Status Follower::catch_up(Index& index, const Filter& filter, const EventSink& take) {
  IdRanges news;
  std::map<std::string, std::int64_t> passed;
  for (const auto& [id, file] : index.files()) {
    const auto known = passed_.find(file.name);
    const std::int64_t from = known != passed_.end() ? known->second : 0;
    if (from < file.indexed) news.emplace_back(record_id(id, from), record_id(id, last_offset));
    passed[file.name] = std::max(from, file.indexed);
    for (auto [held, end] = in_progress_.equal_range(file.name); held != end; ++held) {
      news.emplace_back(record_id(id, held->second), record_id(id, held->second));
    }
  }
  EGRET_ASSIGN(auto in_progress, requests_in_progress(index));
  EGRET_ASSIGN(auto selection, select(index.database(), filter, Order::by_time,
                                      begun_ ? std::optional(news) : std::nullopt));
  selection.condition += {fmt::format(" AND NOT ({} AND is_live(r.id))", expression::awaits)};
  EGRET_TRY(fetch_each(index, filter, selection, Direction::oldest_first, take));
  begun_ = true;
  passed_ = std::move(passed);
  in_progress_ = std::move(in_progress);
  return {};
}

}  // namespace egret::audit::index
