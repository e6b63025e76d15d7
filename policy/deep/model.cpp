#include "policy/deep/model.h"

#include <algorithm>

#include "base/encoding.h"
#include "base/text.h"
#include "http/query.h"
#include "policy/deep/prose.h"
#include "policy/path_readings.h"

namespace egret::policy {
namespace {

template <typename Words>
bool is_among(const Words& words, std::string_view word) {
  return std::ranges::count(words, word) > 0;
}

std::vector<std::string> bare_readings_of(std::string_view path) {
  auto readings = is_plain_path(path) ? std::nullopt : readings_of(path, Effect::restrict);
  if (!readings) readings = {std::string(path)};
  for (std::string& reading : *readings) {
    while (reading.ends_with('/')) reading.pop_back();
  }
  return *readings;
}

// Google's `/models/NAME:generateContent`, Bedrock's `/model/NAME/invoke`, and Azure's
// `/openai/deployments/NAME/…`.
std::string model_named_in(std::string_view reading) {
  constexpr std::array bedrock_calls{"invoke", "invoke-with-response-stream", "converse",
                                     "converse-stream"};
  const std::string path = to_lower(reading);
  const auto after = [&](std::string_view mark, std::size_t end) {
    const auto at = path.rfind(mark, end);
    if (at == std::string::npos || end == std::string::npos || end < at + mark.size())
      return std::string();
    return percent_decode(reading.substr(at + mark.size(), end - at - mark.size()));
  };
  const auto slash = path.rfind('/');
  if (is_among(bedrock_calls, std::string_view(path).substr(slash + 1)))
    return path.starts_with("/model/") ? after("/model/", slash) : "";
  constexpr std::string_view deployments = "/openai/deployments/";
  if (path.starts_with(deployments)) return after(deployments, path.find('/', deployments.size()));
  return after("models/", path.rfind(':'));
}

// Codex calls OpenAI's search as an endpoint of its own, with no tool in the body.
bool searches_web_at(std::string_view reading) {
  const std::string path = to_lower(reading);
  return path.ends_with("/v1/alpha/search") || path.ends_with("/codex/alpha/search");
}

bool takes_tools_at(std::string_view reading) {
  constexpr std::array endings{"/v1/messages/batches",    "/v1/messages/count_tokens",
                               "/responses/input_tokens", ":counttokens",
                               "/v1/conversations",       "/v1/interactions",
                               "/v1beta/interactions",    "/cachedcontents"};
  const std::string path = to_lower(reading);
  return model_answers_at(path) || searches_web_at(path) ||
         std::ranges::any_of(endings, [&](const char* end) { return path.ends_with(end); }) ||
         (path.starts_with("/v1") && path.ends_with("/interactions") &&
          std::ranges::count(path, '/') == 2) ||
         (path.starts_with("/model/") && !model_named_in(reading).empty());
}

// Providers take snake_case and camelCase alike.
std::string provider_word(std::string_view text) {
  std::string word = folded_key(text.substr(0, 256));
  std::erase_if(word, [](char c) { return !is_alnum(c); });
  return word;
}

// The provider's tool that a tool's type or key, or a request's key, stands for.
std::string_view provider_tool_called(std::string_view word) {
  constexpr std::array searches{"xsearch",    "livesearch",       "browsersearch",
                                "googlemaps", "searchparameters", "enablesearch"};
  if (contains(word, "websearch") || word == "novagrounding" || word.starts_with("googlesearch") ||
      is_among(searches, word))
    return "web_search";
  if (contains(word, "webfetch") || word == "urlcontext" || word == "externalapi")
    return "web_fetch";
  return word.starts_with("mcp") ? "mcp" : "";
}

bool is_unset(const Json& value) {
  return value.is_null() || value == false || (value.is_array() && value.get_array().empty());
}

// Looks only where a provider does. A conversation may quote such JSON anywhere else.
class ModelReader {
 public:
  void add_model(std::string_view name) {
    if (name.starts_with("models/")) name.remove_prefix(name.find('/') + 1);
    acts_.push_back({Act::Kind::model, std::string(name)});
    const std::string lower = to_lower(name);
    if (contains(lower, ":online") || contains(lower, "-search-") ||
        contains(lower, "deep-research")) {
      add_tool("web_search");
    }
  }

  void add_tool(std::string_view name) {
    if (!name.empty()) acts_.push_back({Act::Kind::provider_tool, std::string(name)});
  }

  Status read_call(const Json& call) {
    constexpr std::array nested{
        "requests", "request",   "params", "session",    "response",
        "setup",    "extrabody", "google", "toolconfig", "generatecontentrequest"};
    return for_each_member(call, [&](const std::string& key, const Json& value) -> Status {
      if (is_among(nested, key)) return read_call(value);
      if (key == "model" || key == "models" || key == "agent") return read_models(value, key);
      if (key == "tools") return read_tools(value);
      if (key == "plugins" && !is_unset(value)) add_tool("web_search");
      if (!is_unset(value)) add_tool(provider_tool_called(key));
      if (key != "input") return {};
      return for_each_member(value, [this](const std::string& part, const Json& item) {
        return part == "tools" ? read_tools(item) : Status();
      });
    });
  }

  bool has_model() const { return std::ranges::count(acts_, Act::Kind::model, &Act::kind) > 0; }
  std::vector<Act> take_acts() { return std::move(acts_); }

 private:
  // The members of an object, or of each object in a list.
  template <typename Visit>
  static Status for_each_member(const Json& value, const Visit& visit) {
    if (const auto* items = value.if_array()) {
      for (const Json& item : *items) EGRET_TRY(for_each_member(item, visit));
    } else if (const auto* members = value.if_object()) {
      for (const auto& member : *members)
        EGRET_TRY(visit(provider_word(member.key()), member.value()));
    }
    return {};
  }

  Status read_models(const Json& value, std::string_view key) {
    if (const auto* names = value.if_array()) {
      for (const Json& name : *names) EGRET_TRY(read_models(name, key));
    } else if (value.is_string()) {
      add_model(value.get_string());
    } else if (!value.is_null() && key != "agent") {
      add_model("");
    }
    return {};
  }

  Status read_tools(const Json& tools) {
    if (const auto* items = tools.if_array()) {
      for (const Json& tool : *items) EGRET_TRY(read_tools(tool));
      return {};
    }
    // OpenAI's search can be kept to its own cache.
    const auto is_live = strict_member(tools, "external_web_access");
    const bool stays_in_cache = is_live && *is_live != nullptr && **is_live == false;
    return for_each_member(tools, [&](const std::string& key, const Json& value) -> Status {
      if (key == "model") return read_models(value, key);
      if (key == "systemtool") return read_system_tool(value);
      if (key == "tools" || key == "retrieval" || key == "environment" || key == "container")
        return read_tools(value);
      if (key == "networkpolicy" && value != Json{{"type", "disabled"}}) add_tool("web_fetch");
      if (key != "type" && !is_unset(value)) add_tool(provider_tool_called(key));
      if (key != "type" || !value.is_string()) return {};
      if (value != "web_search" || !stays_in_cache)
        add_tool(provider_tool_called(provider_word(value.get_string())));
      return {};
    });
  }

  // Bedrock's.
  Status read_system_tool(const Json& tool) {
    return for_each_member(tool, [this](const std::string& key, const Json& value) {
      if (key == "name" && value.is_string())
        add_tool(provider_tool_called(provider_word(value.get_string())));
      return Status();
    });
  }

  std::vector<Act> acts_;
};

bool is_multipart(std::string_view type, std::string_view text) {
  return type == "multipart/form-data" && text.starts_with("--");
}

// Other APIs have such paths too, and take forms, XML or plain text there.
bool is_no_providers_body(std::string_view type, std::string_view text) {
  const auto is_binary = [](char c) { return is_control(c) && !contains("\t\r\n", {&c, 1}); };
  if (is_multipart(type, text)) return true;
  const std::string_view start = trim(text);
  return !start.starts_with('{') && !contains(type, "proto") &&
         (start.starts_with('<') || !contains(text, "{")) && std::ranges::none_of(text, is_binary);
}

Status read_model_form(const Message& message, ModelReader& reader) {
  const http::RequestHead head{.method = "POST", .headers = message.headers};
  const auto fields = http::form_fields(head, message.body);
  if (!fields) return error("its form is compressed or ambiguous");
  for (const http::Parameter& field : *fields) {
    if (provider_word(field.name) == "model") reader.add_model(field.value);
  }
  return {};
}

Status read_model_body(Contents& contents, bool must_name_model, ModelReader& reader) {
  EGRET_ASSIGN(const std::string_view text, contents.text());
  const std::string_view declared = contents.message().headers.find("content-type").value_or("");
  const std::string type = to_lower(trim(declared.substr(0, declared.find(';'))));
  if (!must_name_model && is_no_providers_body(type, text)) return {};
  if (is_multipart(type, text)) return read_model_form(contents.message(), reader);
  EGRET_TRY(contents.media_type());
  // Google also takes JSON in which a field is known by its place in a list.
  if (contains(to_lower(declared), "proto")) return error("it is a protocol buffer");
  EGRET_ASSIGN(const Json call, parse_strict_json(without_prose(text)));
  return reader.read_call(call);
}

}  // namespace

bool model_answers_at(std::string_view path) {
  constexpr std::array endings{"/v1/messages",       "/completions", "/responses",
                               "/responses/compact", "/embeddings",  "/realtime",
                               "generatecontent",    "rawpredict"};
  return std::ranges::any_of(endings, [path](const char* end) { return path.ends_with(end); });
}

bool is_model_path(std::string_view path) {
  if (is_plain_path(path) && !path.ends_with('/')) return takes_tools_at(path);
  return !readings_of(path, Effect::restrict) ||
         std::ranges::any_of(bare_readings_of(path), takes_tools_at);
}

Result<std::vector<Act>> model_acts(Contents& contents, bool must_name_model) {
  const Message& message = contents.message();
  const bool is_frame = message.extent == Message::Body::frame;
  const bool is_upgrade = message.query.method == "WEBSOCKET" && !is_frame;
  ModelReader reader;
  // Google takes a call's fields from the query too.
  const bool has_body = !contents.is_empty();
  if (!has_body && !is_upgrade && message.query.method != "POST") return reader.take_acts();
  if (has_body && !is_upgrade) EGRET_TRY(read_model_body(contents, must_name_model, reader));
  if (is_frame) return reader.take_acts();

  for (const http::Parameter& parameter : http::parameters_of(message.parameters)) {
    if (provider_word(parameter.name) == "model") reader.add_model(form_decode(parameter.value));
  }
  for (const std::string& reading : bare_readings_of(message.query.path)) {
    const std::string name = model_named_in(reading);
    if (!name.empty()) reader.add_model(name);
    if (searches_web_at(reading)) reader.add_tool("web_search");
  }
  // Except in a realtime session, a WebSocket's messages name the model.
  const bool is_call = is_upgrade ? contains(to_lower(message.query.path), "/realtime")
                                  : has_body && is_model_path(message.query.path);
  if (must_name_model && is_call && !reader.has_model()) reader.add_model("");
  return reader.take_acts();
}

}  // namespace egret::policy
