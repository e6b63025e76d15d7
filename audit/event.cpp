#include "audit/event.h"

#include <boost/json/monotonic_resource.hpp>
#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

#include <algorithm>
#include <array>

#include "base/json_writer.h"

namespace egret::audit {
namespace {

Event::Value value_from_json(const boost::json::value& value) {
  if (const auto* text = value.if_string()) return std::string(text->data(), text->size());
  if (const auto* number = value.if_int64()) return *number;
  const auto* list = value.if_array();
  const auto is_text = [](const boost::json::value& item) { return item.is_string(); };
  if (list == nullptr || !std::all_of(list->begin(), list->end(), is_text)) {
    return Event::Json{boost::json::serialize(value)};
  }
  std::vector<std::string> texts;
  texts.reserve(list->size());
  for (const auto& item : *list) texts.emplace_back(item.get_string().subview());
  return texts;
}

}  // namespace

std::optional<Event> Event::parse(std::string_view line) {
  std::array<unsigned char, 4096> arena;
  boost::json::monotonic_resource memory(arena.data(), arena.size());
  boost::json::error_code failure;
  const auto parsed = boost::json::parse(line, failure, &memory);
  if (failure || !parsed.is_object()) return std::nullopt;

  Event event;
  event.members_.reserve(parsed.get_object().size());
  for (const auto& member : parsed.get_object()) {
    event.members_.push_back({std::string(member.key()), value_from_json(member.value())});
  }
  return event;
}

const Event::Value* Event::find(std::string_view name) const {
  for (const auto& member : members_) {
    if (member.name == name) return &member.value;
  }
  return nullptr;
}

std::string_view Event::text(std::string_view name) const {
  const auto* value = std::get_if<std::string>(find(name));
  return value != nullptr ? *value : std::string_view();
}

std::optional<std::int64_t> Event::number(std::string_view name) const {
  const auto* value = std::get_if<std::int64_t>(find(name));
  return value != nullptr ? std::optional(*value) : std::nullopt;
}

std::span<const std::string> Event::texts(std::string_view name) const {
  const auto* value = std::get_if<std::vector<std::string>>(find(name));
  return value != nullptr ? *value : std::span<const std::string>();
}

void Event::set(std::string_view name, Value value) {
  for (auto& member : members_) {
    if (member.name != name) continue;
    member.value = std::move(value);
    return;
  }
  members_.push_back({std::string(name), std::move(value)});
}

std::string Event::json() const {
  std::string line;
  JsonWriter json(line);
  for (const auto& [name, value] : members_) {
    if (const auto* other = std::get_if<Json>(&value)) json.raw(name, other->text);
    if (const auto* text = std::get_if<std::string>(&value)) json.text(name, *text);
    if (const auto* number = std::get_if<std::int64_t>(&value)) json.number(name, *number);
    if (const auto* list = std::get_if<std::vector<std::string>>(&value)) json.texts(name, *list);
  }
  json.close();
  return line;
}

}  // namespace egret::audit
