#include "cli/audit_text.h"

#include <fmt/chrono.h>

#include <ctime>

#include "audit/time_range.h"
#include "base/text.h"

namespace egret::cli {
namespace {

std::string value_text(const audit::Event::Value& value) {
  if (const auto* text = std::get_if<std::string>(&value)) return *text;
  if (const auto* number = std::get_if<std::int64_t>(&value)) return std::to_string(*number);
  if (const auto* list = std::get_if<std::vector<std::string>>(&value)) {
    std::string words;
    for (const auto& item : *list) words.append(words.empty() ? "" : " ").append(shell_quote(item));
    return words;
  }
  const std::string& json = std::get<audit::Event::Json>(value).text;
  return json == "null" ? "" : json;
}

}  // namespace

std::string member_text(const audit::Event& event, std::string_view name) {
  const auto* value = event.find(name);
  return value != nullptr ? value_text(*value) : "";
}

std::string cell_text(const audit::index::Cell& cell) {
  if (const auto* text = std::get_if<std::string>(&cell)) return *text;
  if (const auto* number = std::get_if<std::int64_t>(&cell)) return std::to_string(*number);
  if (const auto* real = std::get_if<double>(&cell)) return fmt::format("{}", *real);
  return "";
}

std::string local_time_of(const audit::Event& event) {
  const auto time = audit::parse_time(event.text("time"), {});
  if (!time) return std::string(event.text("time"));
  const std::time_t second =
      std::chrono::floor<std::chrono::seconds>(time->first).time_since_epoch().count();
  std::tm fields{};
  ::localtime_r(&second, &fields);
  return fmt::format("{:%Y-%m-%d %H:%M:%S}", fields);
}

std::string target_of(const audit::Event& event) {
  if (event.text("event") == "mcp") return fmt::format("MCP stdio/{}", event.text("server"));
  if (event.text("event") == "command") return member_text(event, "command");
  const auto scheme = event.text("scheme");
  const auto host = event.text("host");
  const auto port = event.number("port").value_or(0);
  const bool usual_port = (scheme == "https" && port == 443) || (scheme == "http" && port == 80);

  std::string text(event.text("method"));
  if (!text.empty()) text += ' ';
  if (!scheme.empty() && !host.empty()) text.append(scheme) += "://";
  const bool bracketed = contains(host, ":") && !contains(host, "[");
  text += bracketed ? fmt::format("[{}]", host) : std::string(host);
  if (port != 0 && !usual_port) text += fmt::format("{}{}", host.empty() ? "port " : ":", port);
  text += event.text("path");
  if (const auto query = event.text("query"); !query.empty()) text.append("?").append(query);
  return text;
}

std::string other_members(const audit::Event& event, bool (*shown_elsewhere)(std::string_view)) {
  std::string text;
  for (const auto& [name, value] : event.members()) {
    if (shown_elsewhere(name)) continue;
    const std::string shown = value_text(value);
    if (shown.empty()) continue;
    const bool divided = contains(shown, " ");
    text +=
        fmt::format("{0}{1}={2}{3}{2}", text.empty() ? "" : " ", name, divided ? "\"" : "", shown);
  }
  return text;
}

}  // namespace egret::cli
