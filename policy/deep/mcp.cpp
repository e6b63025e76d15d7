#include "policy/deep/mcp.h"

#include <algorithm>
#include <array>

#include "base/encoding.h"
#include "base/text.h"

namespace egret::policy {
namespace {

using ActKind = Act::Kind;

// These reach no tool, resource or prompt. The lists are filtered on their way back.
bool is_session_method(std::string_view method) {
  constexpr std::array methods{"initialize",
                               "ping",
                               "server/discover",
                               "logging/setLevel",
                               "tools/list",
                               "prompts/list",
                               "resources/templates/list",
                               "subscriptions/listen",
                               "resources/list",
                               "tasks/get",
                               "resources/unsubscribe",
                               "tasks/result",
                               "tasks/list",
                               "tasks/cancel",
                               "tasks/update"};
  return method.starts_with("notifications/") || std::ranges::count(methods, method) > 0;
}

// Null stands for an absent member, at any step.
Result<const Json*> mcp_member(const Json* parent, std::string_view name) {
  if (parent == nullptr) return parent;
  return strict_member(*parent, name);
}

Result<std::string> mcp_text(const Json* parent, std::string_view name) {
  EGRET_ASSIGN(const Json* member, mcp_member(parent, name));
  if (member == nullptr || !member->is_string())
    return error(R"(its MCP message has no text for "{}")", name);
  return std::string(member->get_string());
}

Result<Act> named_by_param(ActKind kind, const Json* params, std::string_view key) {
  EGRET_ASSIGN(std::string name, mcp_text(params, key));
  return Act{kind, std::move(name)};
}

Result<Act> act_of_call(const std::string& method, const Json* params) {
  if (method == "tools/call") {
    EGRET_ASSIGN(Act act, named_by_param(ActKind::tool, params, "name"));
    EGRET_ASSIGN(act.arguments, mcp_member(params, "arguments"));
    if (act.arguments != nullptr && !act.arguments->is_object() && !act.arguments->is_null())
      return error("its tool's arguments are not an object");
    return act;
  }
  if (method == "prompts/get") return named_by_param(ActKind::prompt, params, "name");
  if (method == "resources/read" || method == "resources/subscribe")
    return named_by_param(ActKind::resource, params, "uri");
  if (method == "completion/complete") {
    EGRET_ASSIGN(const Json* ref, mcp_member(params, "ref"));
    EGRET_ASSIGN(const std::string type, mcp_text(ref, "type"));
    return type == "ref/prompt" ? named_by_param(ActKind::prompt, ref, "name")
                                : named_by_param(ActKind::resource, ref, "uri");
  }
  return Act{is_session_method(method) ? ActKind::session : ActKind::extension, method};
}

Status add_subscriptions(const Json* params, std::vector<Act>& acts) {
  EGRET_ASSIGN(const Json* wanted, mcp_member(params, "notifications"));
  EGRET_ASSIGN(const Json* uris, mcp_member(wanted, "resourceSubscriptions"));
  if (uris == nullptr || uris->is_null()) return {};
  const auto is_text = [](const Json& uri) { return uri.is_string(); };
  if (!uris->is_array() || !std::ranges::all_of(uris->get_array(), is_text))
    return error("its subscriptions are not a list of URIs");
  for (const Json& uri : uris->get_array())
    acts.push_back({ActKind::resource, std::string(uri.get_string())});
  return {};
}

Status add_mcp_message(const Json& message, std::vector<Act>& acts) {
  if (!message.is_object()) return error("it is not a JSON-RPC message");
  EGRET_ASSIGN(const Json* named, strict_member(message, "method"));
  if (named == nullptr) {
    // The client's answer to a question of the server's.
    if (!message.get_object().contains("result") && !message.get_object().contains("error"))
      return error("it is not a JSON-RPC message");
    acts.push_back({ActKind::session});
    return {};
  }
  EGRET_ASSIGN(const std::string method, mcp_text(&message, "method"));
  EGRET_ASSIGN(const Json* params, strict_member(message, "params"));
  EGRET_ASSIGN(Act act, act_of_call(method, params));
  acts.push_back(std::move(act));
  return method == "subscriptions/listen" ? add_subscriptions(params, acts) : Status();
}

// A name that a header cannot carry is wrapped in base64.
std::optional<std::string> repeated_name(std::string_view value) {
  constexpr std::string_view start = "=?base64?";
  if (!istarts_with(value, start) || !value.substr(start.size()).ends_with("?="))
    return std::string(value);
  return from_base64(value.substr(start.size(), value.size() - start.size() - 2));
}

// A server may route by the headers that repeat the method and the name.
Status check_repeated_names(const http::Headers& headers, const Json& message,
                            const std::vector<Act>& acts) {
  const Json* method = message.is_object() ? message.get_object().if_contains("method") : nullptr;
  for (const http::Field field : headers) {
    const bool method_differs = iequals(field.name, "mcp-method") &&
                                (method == nullptr || method->get_string() != field.value);
    const Act& act = acts.front();
    const bool name_differs = iequals(field.name, "mcp-name") && act.kind != ActKind::session &&
                              repeated_name(field.value) != act.name;
    if (method_differs || name_differs) return error("its MCP headers disagree with its body");
  }
  return {};
}

}  // namespace

Result<std::vector<Act>> mcp_acts(Contents& contents) {
  if (contents.is_empty()) {
    std::vector<Act> acts{{ActKind::session}};
    EGRET_TRY(check_repeated_names(contents.message().headers, Json(), acts));
    return acts;
  }
  EGRET_ASSIGN(const Json* body, contents.declared_json());
  std::vector<Act> acts;
  if (const auto* batch = body->if_array(); batch != nullptr && !batch->empty()) {
    for (const Json& message : *batch) EGRET_TRY(add_mcp_message(message, acts));
  } else {
    EGRET_TRY(add_mcp_message(*body, acts));
  }
  EGRET_TRY(check_repeated_names(contents.message().headers, *body, acts));
  return acts;
}

bool is_surely_mcp(Contents& contents, const std::vector<Act>& acts) {
  if (contents.is_empty()) return true;
  const auto body = contents.json();
  if (!body || std::ranges::count(acts, ActKind::extension, &Act::kind) > 0) return false;
  const Json& first = (*body)->is_array() ? (*body)->get_array().front() : **body;
  return first.get_object().contains("jsonrpc");
}

}  // namespace egret::policy
