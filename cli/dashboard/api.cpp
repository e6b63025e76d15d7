#include "cli/dashboard/api.h"

#include <algorithm>

#include "base/encoding.h"
#include "base/text.h"
#include "config/embedded.h"
#include "http/query.h"

namespace egret::cli {
namespace {

struct ApiRoute {
  std::string_view method;
  std::string_view path;  // If it ends in a slash, a subject follows.
  WebReply (*handle)(const ApiCall&);
  std::string_view parameters;
  bool takes_filters = false;

  bool matches(std::string_view asked) const {
    if (!path.ends_with('/')) return asked == path;
    return asked.starts_with(path) && asked.size() > path.size() &&
           !contains(asked.substr(path.size()), "/");
  }
};

constexpr std::string_view filter_parameters =
    "deny agent run host path credential finding act observed last since until";

constexpr auto api_routes = std::to_array<ApiRoute>({
    {"GET", "/api/agents", get_agents, "all"},
    {"POST", "/api/agents", post_agent},
    {"DELETE", "/api/agents/", delete_agent, "agent"},
    {"GET", "/api/approvals", get_approvals},
    {"POST", "/api/approvals/", post_approval},
    {"GET", "/api/audit", get_audit, "limit cursor order", true},
    {"GET", "/api/events", get_events, "", true},
    {"GET", "/api/report", get_report, "top", true},
    {"GET", "/api/chain", get_chain},
});

std::optional<WebReply> fixed_page(std::string_view path) {
  constexpr auto types = std::to_array<std::pair<std::string_view, std::string_view>>(
      {{".html", "text/html; charset=utf-8"},
       {".css", "text/css; charset=utf-8"},
       {".js", "text/javascript; charset=utf-8"},
       {".svg", "image/svg+xml"},
       {".json", "application/json"}});
  if (path == "/health") return WebReply{200, R"({"status":"ok"})"};
  if (path == "/") return WebReply{302, "", "text/plain", {{"Location", "/dashboard"}}};
  if (path == "/dashboard" || path == "/dashboard/") path = "/dashboard/index.html";
  if (path == "/openapi.json") path = "/dashboard/openapi.json";
  for (const config::EmbeddedFile& file : config::embedded_files("dashboard")) {
    for (const auto& [ending, type] : types) {
      if (file.path == path.substr(1) && path.ends_with(ending))
        return WebReply{200, std::string(file.text), type};
    }
  }
  return std::nullopt;
}

// A misspelt filter must not pass for one that matched everything.
WebReply follow_route(const ApiRoute& route, ApiCall call) {
  const http::RequestHead& head = call.request.head;
  call.subject = percent_decode(head.path().substr(route.path.size()));
  const std::string all =
      fmt::format("{} {}", route.takes_filters ? filter_parameters : "", route.parameters);
  for (const http::Parameter& parameter : http::parameters_of(head.query())) {
    if (parameter.name.empty() && parameter.value.empty()) continue;
    if (parameter.name.empty() || std::ranges::count(split(all, ' '), parameter.name) == 0) {
      return WebReply::failure(
          400, fmt::format(R"(unknown parameter "{}"; this route takes: {})", parameter.name,
                           trim(all).empty() ? "none" : trim(all)));
    }
    call.query[parameter.name].push_back(form_decode(parameter.value));
  }
  return route.handle(call);
}

}  // namespace

std::optional<std::string> ApiCall::parameter(const std::string& name) const {
  const auto found = query.find(name);
  return found != query.end() ? std::optional(found->second.back()) : std::nullopt;
}

Result<bool, WebReply> ApiCall::is_on(const std::string& name) const {
  const std::string value = to_lower(parameter(name).value_or("false"));
  if (value == "false" || value == "0") return false;
  if (value == "true" || value == "1" || value.empty()) return true;
  return WebReply::failure(400, name + " takes true or false");
}

Result<control::Message, WebReply> ApiCall::body_with(
    std::initializer_list<std::string_view> members) const {
  const auto sent = control::Message::parse(request.body);
  if (!sent) return WebReply::failure(400, "the body must be one JSON object");
  control::Message body;
  for (const auto& [name, value] : sent->members()) {
    if (std::ranges::count(members, name) == 0)
      return WebReply::failure(400, fmt::format(R"(unknown member "{}"; the body takes: {})", name,
                                                fmt::join(members, ", ")));
    const auto* other = std::get_if<control::Message::Json>(&value);
    if (other == nullptr || other->text != "null") body.set(name, value);
  }
  return body;
}

WebReply answer_call(const Path& state_folder, const std::shared_ptr<const FleetAccess>& fleet,
                     const control::WebCall& request) {
  const std::string_view path = request.head.path();
  const std::string_view method =
      request.head.method == "HEAD" ? std::string_view("GET") : request.head.method;
  std::vector<std::string_view> methods;
  if (auto page = fixed_page(path)) {
    if (method == "GET") return std::move(*page);
    methods.emplace_back("GET");
  }
  for (const ApiRoute& route : api_routes) {
    if (!route.matches(path)) continue;
    methods.push_back(route.method);
    if (route.method == method) return follow_route(route, {state_folder, fleet, request});
  }
  if (methods.empty())
    return WebReply::failure(404, "there is no such route; /openapi.json lists them");
  const std::string allowed = fmt::to_string(fmt::join(methods, ", "));
  WebReply reply = WebReply::failure(405, "this route takes " + allowed);
  reply.headers.emplace_back("Allow", allowed);
  return reply;
}

control::Message listing(std::string_view name, const std::vector<control::Message>& items) {
  std::vector<std::string> texts;
  texts.reserve(items.size());
  for (const control::Message& item : items) texts.push_back(item.json());
  control::Message all;
  all.set(name, control::json_list(texts));
  return all;
}

}  // namespace egret::cli
