#include "policy/trial/sample.h"

#include <boost/json/serialize.hpp>

#include <algorithm>

#include "base/json_writer.h"
#include "base/text.h"
#include "http/method_override.h"
#include "policy/deep/git.h"
#include "policy/deep/strict_json.h"

namespace egret::policy {
namespace {

constexpr std::string_view local_prefix = "stdio/";
constexpr std::string_view receive_pack = "/git-receive-pack";

bool sketches_push(const Sketch& sketch) { return !sketch.push.empty() || !sketch.deletes.empty(); }

// How many it has.
Result<int> count_shorthands(const Sketch& sketch) {
  const auto count =
      std::ranges::count(std::array{sketches_push(sketch), sketch.tool.has_value(),
                                    sketch.graphql.has_value(), sketch.model.has_value()},
                         true);
  if (count > 1) return error("give only one of `push` or `delete`, `tool`, `graphql` and `model`");
  if (sketch.arguments && !sketch.tool) return error("`arguments` needs `tool`");
  if (sketch.body && count == 1 && !sketch.model)
    return error("`push`, `delete`, `tool` and `graphql` make the body; remove `body`");
  return static_cast<int>(count);
}

Result<std::string> push_body(const Sketch& sketch) {
  std::string body;
  for (const auto* refs : {&sketch.push, &sketch.deletes}) {
    for (const std::string_view ref : *refs) {
      const std::string command =
          fmt::format("{0:1>40} {1} {2}{3}", "", std::string(40, refs == &sketch.push ? '2' : '0'),
                      ref.starts_with("refs/") ? "" : "refs/heads/", ref);
      const std::string packet = fmt::format("{:04x}{}", command.size() + 4, command);
      if (ref.size() > max_act_name_bytes || !PushCommands::parse(packet + "0000")) {
        return error(R"("{}" is no ref; name one in full, like main or refs/tags/v1)",
                     printable(ref.substr(0, 100)));
      }
      body += packet;
    }
  }
  return body + "0000";
}

Result<Json> typed_object(std::string_view key, const std::optional<std::string>& text) {
  auto value = parse_strict_json(text.value_or("{}"));
  if (value && value->is_object()) return value;
  return error(R"(`{}` must be a map here, like {{"name": "value"}})", key);
}

Result<std::string> tool_call_body(std::string_view tool, const Sketch& sketch) {
  EGRET_TRY(typed_object("arguments", sketch.arguments));
  std::string body;
  JsonWriter json(body);
  json.text("jsonrpc", "2.0").number("id", 1).text("method", "tools/call").open("params");
  json.text("name", tool).raw("arguments", sketch.arguments.value_or("{}")).close().close();
  return body;
}

Result<std::string> model_call_body(const std::string& model, const Sketch& sketch) {
  EGRET_ASSIGN(Json call, typed_object("body", sketch.body));
  if (call.get_object().contains("model")) return error("`body` names a model too; remove one");
  call.get_object()["model"] = model;
  return boost::json::serialize(call);
}

Result<std::string> body_for(const Sketch& sketch) {
  if (sketches_push(sketch)) return push_body(sketch);
  if (sketch.tool) return tool_call_body(*sketch.tool, sketch);
  if (sketch.model) return model_call_body(*sketch.model, sketch);
  if (!sketch.graphql) return sketch.body.value_or("");
  std::string body;
  JsonWriter(body).text("query", *sketch.graphql).close();
  return body;
}

}  // namespace

void Sketch::aim_at(std::string_view target) {
  target = trim(target);
  const std::string_view first = target.substr(0, target.find_first_of(" \t"));
  const bool has_method = first.find_first_of("./:") == std::string_view::npos && first != target;
  method = has_method ? first : "";
  url = trim(target.substr(method.size()));
}

Result<Sample> Sample::of(const Sketch& sketch) {
  EGRET_ASSIGN(const int shorthands, count_shorthands(sketch));
  Sample sample;
  EGRET_TRY(sample.aim(sketch, shorthands > 0));
  EGRET_TRY(sample.add_headers(sketch));
  EGRET_TRY(sample.add_body(sketch));
  return sample;
}

Status Sample::aim(const Sketch& sketch, bool implies_post) {
  const bool is_local = istarts_with(sketch.url + "/", local_prefix);
  if (is_local && (sketch.method.empty() || sketch.tool)) {
    local_server_ = sketch.url.substr(std::min(local_prefix.size(), sketch.url.size()));
    request_ = {.method = "POST", .path = "/"};
    if (local_server_->empty()) return error("name the local server, like stdio/files");
    if ((sketch.tool || (sketch.body && !implies_post)) && sketch.headers.empty()) return {};
    return error("a local server takes `tool`, or a JSON-RPC message as `body`, and no headers");
  }
  if (sketch.method.empty() && !implies_post)
    return error(
        "write a method and then the URL, as in GET https://example.com/; only `push`, `delete`, "
        "`tool`, `graphql` and `model` imply one");
  EGRET_ASSIGN(request_,
               TypedRequest::parse(sketch.method.empty() ? "POST" : sketch.method, sketch.url));
  if (implies_post && request_.method != "POST")
    return error("`push`, `delete`, `tool`, `graphql` and `model` send a POST; remove the method");
  if (sketch.body && request_.method == "WEBSOCKET")
    return error("a WebSocket's upgrade has no body");
  if (!sketches_push(sketch) || request_.path.ends_with(receive_pack)) return {};
  while (request_.path.ends_with('/')) request_.path.pop_back();
  request_.path += receive_pack;
  return {};
}

Status Sample::add_headers(const Sketch& sketch) {
  for (const auto& [name, value] : sketch.headers) {
    if (!http::is_token(name)) return error("a header's name is one word, like X-Tenant");
    if (!http::is_one_line(trim(value))) return error("a header's value is one line");
    headers_.add(name, trim(value));
  }
  return {};
}

Status Sample::add_body(const Sketch& sketch) {
  EGRET_ASSIGN(body_, body_for(sketch));
  const std::string_view start = trim(body_);
  if (start.starts_with('{') || start.starts_with('['))
    add_usual_header("Content-Type", "application/json");
  if (sketches_push(sketch))
    add_usual_header("Content-Type", "application/x-git-receive-pack-request");
  if (sketch.tool) add_usual_header("Accept", "application/json, text/event-stream");
  return {};
}

void Sample::add_usual_header(std::string_view name, std::string_view value) {
  if (!headers_.find(name)) headers_.add(name, value);
}

std::string Sample::text() const {
  if (local_server_) return fmt::format("{}{}", local_prefix, *local_server_);
  return fmt::format("{} {}{}{}{}", request_.method, request_.destination.url(), request_.path,
                     request_.parameters.empty() ? "" : "?", request_.parameters);
}

Query Sample::query(const Policy& policy) const {
  Query query = request_.query();
  if (!local_server_) query.carriage = policy.carriage_to(query.destination);
  return query;
}

Ruling Sample::judge_as(std::string_view method, const Policy& policy) const {
  if (local_server_) return judge_local(policy, *local_server_, body_);
  Query asked = query(policy);
  asked.method = method;
  return policy::judge(policy, {asked, request_.parameters, headers_, body_});
}

Ruling Sample::judge(const Policy& policy) const {
  Ruling ruling = judge_as(request_.method, policy);
  for (const http::Field field : headers_) {
    if (!http::overrides_method(field.name)) continue;
    Ruling other = judge_as(to_upper(field.value), policy);
    if (other.decision.is_stricter_than(ruling.decision)) std::swap(ruling, other);
    ruling.take_in(other);
  }
  if (ruling.acts.empty() && !body_.empty())
    ruling.acts = judge_as(request_.method, Policy{.mode = Mode::observe}).acts;
  return ruling;
}

bool Sample::lacks_body(const Policy& policy) const {
  const Query asked = query(policy);
  const bool takes_one = asked.method == "POST" || asked.method == "PUT" || asked.method == "PATCH";
  return takes_one && body_.empty() && !local_server_ && !policy.decide(asked).denied() &&
         appetite_of(policy, asked, headers_, std::nullopt) != Appetite::nothing;
}

std::string Sample::suggestion(const Policy& policy, Ruling ruling) const {
  if (local_server_) return suggest_local_rule(*local_server_, ruling);
  // Where no rule is about the endpoint yet, a plain one would allow every ref, tool or field.
  const auto is_at_endpoint = [](const Act& act) { return !key_of(act.subject()).empty(); };
  if (ruling.refused.empty() && ruling.read_as.empty())
    std::ranges::copy_if(ruling.acts, std::back_inserter(ruling.refused), is_at_endpoint);
  return suggest_rule(query(policy), ruling);
}

}  // namespace egret::policy
