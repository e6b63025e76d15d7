#include "audit/presentation.h"

#include <utility>

namespace egret::audit {
namespace {

Event with_common_members() {
  Event event;
  for (const char* name : {"time", "run", "agent", "event"}) event.set(name, std::string());
  return event;
}

Event blank_request() {
  Event event = with_common_members();
  event.set("seq", Event::Json{});
  for (const char* name :
       {"decision", "rule", "preset", "reason", "detail", "method", "scheme", "host"}) {
    event.set(name, std::string());
  }
  event.set("port", Event::Json{});
  for (const char* name : {"path", "query", "client", "address"}) event.set(name, std::string());
  for (const char* name : {"credentials", "findings"}) event.set(name, std::vector<std::string>());
  for (const char* name : {"outcome", "status", "bytes_out", "bytes_in", "duration_ms"}) {
    event.set(name, Event::Json{});
  }
  event.set("error", std::string());
  return event;
}

Event filled(Event event, Event record) {
  for (auto& [name, value] : std::move(record).take_members()) {
    if (name != "hash") event.set(name, std::move(value));
  }
  return event;
}

Event request_from(Event intent) {
  static const Event blank = blank_request();
  if (intent.text("event") != "request") return filled(with_common_members(), std::move(intent));
  return filled(blank, std::move(intent));
}

bool only_places_a_record(std::string_view name) {
  return name == "seq" || name == "time" || name == "event" || name == "request" || name == "hash";
}

// Makes `later` start with the entries of `earlier`, if that is a list of objects. An empty list is
// never a Json.
void prepend_objects(const Event::Value* earlier, Event::Value& later) {
  const auto* first = std::get_if<Event::Json>(earlier);
  auto* second = std::get_if<Event::Json>(&later);
  if (first == nullptr || !first->text.starts_with('[')) return;
  if (second == nullptr || !second->text.starts_with('[')) {
    later = *first;
    return;
  }
  second->text = first->text.substr(0, first->text.size() - 1) + ',' + second->text.substr(1);
}

}  // namespace

Event present(Event record) { return filled(with_common_members(), std::move(record)); }

Event present_request(Event intent, Event outcome) {
  Event event = request_from(std::move(intent));
  for (auto& [name, value] : std::move(outcome).take_members()) {
    if (only_places_a_record(name)) continue;
    if (name == "finding_details") prepend_objects(event.find(name), value);
    if (auto* list = std::get_if<std::vector<std::string>>(&value)) {
      const auto earlier = event.texts(name);
      list->insert(list->begin(), earlier.begin(), earlier.end());
    }
    event.set(name, std::move(value));
  }
  return event;
}

Event present_request(Event intent, bool run_is_live) {
  Event event = request_from(std::move(intent));
  if (event.text("decision") == "allow") {
    event.set("outcome", run_is_live ? "in_progress" : "unknown");
    return event;
  }
  event.set("outcome", "denied");
  for (const char* name : {"bytes_out", "bytes_in", "duration_ms"}) event.set(name, 0);
  return event;
}

}  // namespace egret::audit
