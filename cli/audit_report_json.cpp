#include <cmath>

#include "base/json_writer.h"
#include "cli/audit_report_view.h"

namespace egret::cli {
namespace {

// A list with an object for each of `values`, whose members `fill` writes.
template <typename Values, typename Fill>
std::string json_list_of(const Values& values, Fill fill) {
  std::string list = "[";
  for (const auto& value : values) {
    if (list.size() > 1) list += ',';
    JsonWriter json(list);
    fill(json, value);
    json.close();
  }
  return list + ']';
}

template <typename Fill>
std::string typed_object(std::string_view type, Fill fill) {
  std::string line;
  JsonWriter json(line);
  fill(json.text("type", type));
  json.close();
  return line;
}

void write_traffic(JsonWriter& json, const audit::report::Traffic& traffic) {
  json.number("allowed", traffic.allowed).number("denied", traffic.denied);
  json.number("bytes_out", traffic.bytes_out).number("bytes_in", traffic.bytes_in);
}

void write_citation(JsonWriter& json, const audit::report::Citation& record) {
  json.text("run", record.run).number("seq", record.seq);
  json.text("time", audit::timestamp(record.time));
  json.text("what", record.what).text("result", record.result);
}

void write_moment(JsonWriter& json, std::string_view name, std::optional<audit::Time> time) {
  time ? json.text(name, audit::timestamp(*time)) : json.null(name);
}

}  // namespace

ReportJson report_json(const ReportView& view) {
  ReportJson all;
  const auto write_reason = [&](JsonWriter& json, const audit::report::Reason& reason) {
    const auto& evidence = reason.evidence;
    json.text("kind", reason.kind).number("score", std::lround(reason.score));
    json.text("text", reason.text).number("count", evidence.count);
    json.number("bytes_out", evidence.bytes_out);
    write_moment(json, "first", evidence.first);
    write_moment(json, "last", evidence.last);
    json.raw("records", json_list_of(evidence.cited, write_citation));
    json.text("command", view.command(reason));
  };
  std::size_t rank = 0;
  for (const auto& item : view.items()) {
    all.items.emplace_back() = typed_object("item", [&](JsonWriter& json) {
      json.number("rank", ++rank).number("score", item.score).text("destination", item.destination);
      json.raw("reasons", json_list_of(item.reasons, write_reason));
    });
  }

  const auto& report = view.report();
  for (const auto& use : report.credentials) {
    all.credentials.emplace_back() = typed_object("credential", [&](JsonWriter& json) {
      json.text("credential", use.credential).text("destination", use.destination);
      write_traffic(json, use.traffic);
    });
  }
  all.summary = typed_object("summary", [&](JsonWriter& json) {
    write_moment(json, "first", report.first);
    write_moment(json, "last", report.last);
    write_traffic(json, report.traffic);
    json.number("destinations", report.destinations.size()).number("baseline", report.baseline);
    json.number("items", report.items.size()).number("unreadable", report.unreadable);
    json.texts("notes", view.notes());
  });
  return all;
}

}  // namespace egret::cli
