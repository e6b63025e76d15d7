#include "audit/index/record_loader.h"

#include "audit/filter.h"
#include "audit/index/schema.h"
#include "base/destination.h"
#include "base/text.h"
#include "policy/path_readings.h"

namespace egret::audit::index {

Result<RecordLoader> RecordLoader::open(Connection& database) {
  RecordLoader loader;
  EGRET_ASSIGN(loader.insert_record_,
               database.prepare("INSERT INTO record VALUES"
                                " (?,?,nullif(?,''),?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?)"));
  EGRET_ASSIGN(loader.insert_outcome_,
               database.prepare("INSERT INTO outcome VALUES (?,?,?,?,?,?,?,?)"));
  EGRET_ASSIGN(loader.mark_stopped_,
               database.prepare("UPDATE record SET denied = 1, reason = ? WHERE id = ?"));
  EGRET_ASSIGN(loader.insert_tag_, database.prepare("INSERT OR IGNORE INTO tag VALUES (?,?,?)"));
  EGRET_ASSIGN(loader.insert_details_,
               database.prepare("INSERT INTO finding SELECT ?, value ->> 'name', value ->> 'kind',"
                                " value ->> 'place', value ->> 'fingerprint', value ->> 'action'"
                                " FROM json_each(iif(json_valid(?2), ?2, '[]'))"
                                " WHERE type = 'object'"));
  EGRET_ASSIGN(loader.insert_awaiting_, database.prepare("REPLACE INTO awaiting VALUES (?,?,?)"));
  EGRET_ASSIGN(loader.take_awaiting_,
               database.prepare("DELETE FROM awaiting WHERE chain = ? AND seq = ? RETURNING id"));
  return loader;
}

Result<bool> RecordLoader::add(std::int64_t id, std::string_view line, std::string& latest) {
  const auto frame = Frame::of(line);
  if (!frame) return false;
  if (events::only_shapes_chain(frame->event)) return true;
  const auto record = Event::parse(line);
  if (!record) return false;
  EGRET_TRY(frame->event == events::outcome ? add_outcome(id, *record)
                                            : add_event(id, *frame, *record, latest));
  return true;
}

Status RecordLoader::flush() {
  for (const auto& [sequence, id] : awaiting_) {
    EGRET_TRY(insert_awaiting_.with(chain_, sequence, id).run());
  }
  awaiting_.clear();
  return {};
}

Status RecordLoader::add_event(std::int64_t id, const Frame& frame, const Event& event,
                               std::string& latest) {
  const bool stepped_back = frame.time < latest;
  if (!stepped_back) latest = frame.time;
  const auto sequence = static_cast<std::int64_t>(frame.sequence);
  const auto decision = event.text("decision");
  const auto host = event.text("host");
  const auto path = event.text("path");
  EGRET_TRY(insert_record_
                .with(id, frame.time, stepped_back ? latest : std::string_view(), event.text("run"),
                      event.text("agent"), frame.event, sequence, denials_in(event), decision, host,
                      key_of_host(host), event.number("port"),
                      std::int64_t{!policy::is_plain_path(path)}, path, event.number("status"),
                      event.text("reason"), event.text("method"), event.text("scheme"),
                      event.text("rule"), event.text("preset"), event.text("client"),
                      event.text("address"), event.text("query"), event.text("detail"))
                .run());
  for (const auto& name : credentials_used_by(event)) {
    EGRET_TRY(insert_tag_.with(id, "credential", name).run());
  }
  if (decision == "allow" && (frame.event == events::request || frame.event == events::connect)) {
    awaiting_[sequence] = id;
  }
  return add_tags(id, event);
}

Status RecordLoader::add_outcome(std::int64_t at, const Event& outcome) {
  EGRET_ASSIGN(const auto id, take_intent(outcome.number("request").value_or(-1)));
  if (!id) return {};  // Its intent has been pruned.
  EGRET_TRY(insert_outcome_
                .with(*id, at, outcome.text("outcome"), outcome.number("status"),
                      outcome.number("bytes_out"), outcome.number("bytes_in"),
                      outcome.number("duration_ms"), outcome.text("error"))
                .run());
  if (const auto reason = outcome.text("reason"); !reason.empty())
    EGRET_TRY(mark_stopped_.with(reason, *id).run());
  return add_tags(*id, outcome);
}

Status RecordLoader::add_tags(std::int64_t id, const Event& record) {
  for (const auto& name : record.texts("findings")) {
    EGRET_TRY(insert_tag_.with(id, "finding", name).run());
  }
  for (const auto& act : record.texts("acts")) EGRET_TRY(insert_tag_.with(id, "act", act).run());
  if (is_observed(record)) EGRET_TRY(insert_tag_.with(id, "observed", "").run());
  const auto* details = std::get_if<Event::Json>(record.find("finding_details"));
  return details != nullptr ? insert_details_.with(id, details->text).run() : Status();
}

Result<std::optional<std::int64_t>> RecordLoader::take_intent(std::int64_t sequence) {
  if (const auto recent = awaiting_.extract(sequence)) return recent.mapped();
  EGRET_ASSIGN(const bool stored, take_awaiting_.with(chain_, sequence).step());
  if (!stored) return std::nullopt;
  const std::int64_t id = take_awaiting_.number(0);
  EGRET_TRY(take_awaiting_.run());
  return id;
}

const std::string& RecordLoader::key_of_host(std::string_view host) {
  if (host != last_host_) {
    last_host_ = host;
    const auto parsed = Host::parse(host);
    last_host_key_ = host_key(parsed ? parsed->text() : to_lower(host));
  }
  return last_host_key_;
}

}  // namespace egret::audit::index
