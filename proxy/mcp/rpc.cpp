#include "proxy/mcp/rpc.h"

#include "base/json_writer.h"
#include "policy/deep/strict_json.h"
#include "proxy/mcp/json_parts.h"

namespace egret::proxy::mcp {
namespace {

bool is_usable_id(std::string_view id) {
  if (id.size() > Callers::max_id_size || id != bare_json(id)) return false;
  const auto value = policy::parse_strict_json(id);
  return value && (value->is_string() || value->is_number());
}

Callers callers_in(std::string_view text, bool of_requests) {
  Callers callers{.is_batch = bare_json(text).starts_with('[')};
  const auto take = [&](std::string_view message) {
    std::string_view id;
    bool has_method = false;
    const bool is_object = each_part(message, [&](const JsonPart& member) {
      if (member.key == "id" && id.empty()) id = member.value;
      if (member.key == "method") has_method = true;
      if (member.key == "jsonrpc") callers.is_rpc = true;
    });
    if (!is_object) callers.is_whole = false;
    // What breaks off may have had its method later.
    if (id.empty() || (has_method ? !of_requests : of_requests && is_object)) return;
    if (callers.ids.size() < Callers::max_ids && is_usable_id(id)) {
      callers.ids.emplace_back(id);
    } else {
      callers.is_whole = false;
    }
  };
  if (!each_message(text, take)) callers.is_whole = false;
  return callers;
}

}  // namespace

Callers Callers::of_requests(std::string_view text) { return callers_in(text, true); }
Callers Callers::of_responses(std::string_view text) { return callers_in(text, false); }

std::string Callers::error(std::string_view reason, std::string_view message) const {
  std::string text;
  const auto add = [&](std::string_view id) {
    if (!text.empty()) {
      text += ',';
      message = "egret denied this batch; its first error says why.";
    }
    JsonWriter json(text);
    json.text("jsonrpc", "2.0").raw("id", id);
    json.open("error").number("code", denied_code).text("message", message);
    json.open("data").text("egret_denied", reason).close().close().close();
  };
  if (ids.empty()) add("null");
  for (const std::string& id : ids) add(id);
  return is_batch && !ids.empty() ? "[" + text + "]" : text;
}

std::string_view cancelled_id(std::string_view text) {
  text = bare_json(text);
  const auto method = policy::parse_strict_json(member_named(text, "method"));
  if (!method || *method != "notifications/cancelled") return {};
  return member_named(member_named(text, "params"), "requestId");
}

}  // namespace egret::proxy::mcp
