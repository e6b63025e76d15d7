// Finds the documents in a request. graphql_parser.h reads them.
#include "policy/deep/graphql.h"

#include <algorithm>
#include <array>

#include "base/encoding.h"
#include "base/text.h"
#include "http/query.h"
#include "policy/deep/graphql_parser.h"

namespace egret::policy {
namespace {

Error persisted_query() {
  return error("it is a persisted query, whose text egret cannot see; send the document instead");
}

// What is left of a key for the most lenient of servers.
std::string graphql_word(std::string_view key) {
  std::string word = folded_key(key);
  std::erase_if(word, [](char c) { return !is_alnum(c); });
  return word;
}

bool names_stored_document(std::string_view key) {
  constexpr std::array<std::string_view, 9> words{"id",      "docid",       "documentid",
                                                  "queryid", "operationid", "namedquery",
                                                  "hash",    "queryhash",   "sha256hash"};
  const std::string word = graphql_word(key);
  return contains(word, "persisted") || std::ranges::count(words, word) > 0;
}

bool is_graphql_key(std::string_view key) {
  return key == "query" || key == "variables" || key == "operationName" || key == "extensions";
}

// Any other key might hold a document: Rails takes `_json` for a batch, and Go `Query` for `query`.
Status check_body_key(std::string_view key) {
  if (is_graphql_key(key)) return {};
  if (names_stored_document(key)) return persisted_query();
  return error("its body has a key other than query, variables, operationName and extensions");
}

// A URL has honest parameters of other names, such as an API key.
Status check_url_key(std::string_view key) {
  if (is_graphql_key(key)) return {};
  if (names_stored_document(key)) return persisted_query();
  const std::string word = graphql_word(key);
  if (contains(word, "query") || contains(word, "extensions") || word == "mutation" ||
      word == "operations" || word == "document" || word == "json" || contains(key, "%")) {
    return error("its URL has a parameter that a server might take for a document");
  }
  return {};
}

Status check_extensions(const Json& extensions) {
  if (extensions.is_null()) return {};
  if (!extensions.is_object()) return error("its extensions are not a JSON object");
  for (const auto& member : extensions.get_object()) {
    if (names_stored_document(member.key())) return persisted_query();
  }
  return {};
}

// Some servers leave the whole of a value undecoded if one escape in it is bad.
bool has_stray_percent(std::string_view text) {
  for (auto at = text.find('%'); at != std::string_view::npos; at = text.find('%', at + 1)) {
    if (at + 2 >= text.size() || !parse_number<unsigned>(text.substr(at + 1, 2), 16)) return true;
  }
  return false;
}

class GraphqlReader {
 public:
  Status read_url(std::string_view parameters) {
    return read_parameters(parameters, "URL", check_url_key);
  }

  Status read_body(Contents& contents) {
    const Message& message = contents.message();
    if (message.query.method == "GET" || message.query.method == "HEAD")
      return error("it is a GET with a body");
    EGRET_ASSIGN(const std::string type, contents.media_type());
    // Some servers look for a word anywhere in the header.
    const std::string header = to_lower(message.headers.find("content-type").value_or(""));
    if (contains(header, "multipart")) return error("it is multipart, which egret does not read");
    EGRET_ASSIGN(const std::string_view text, contents.text());
    if (type == "application/graphql" && !contains(header, "form-")) return read_document(text);

    const bool is_form = type == "application/x-www-form-urlencoded";
    if (is_form && !trim(text).starts_with('{')) return read_form(text);
    // `curl -d` and `fetch` send JSON under these types, and many servers take it. To one that
    // reads a form, it must be a single field, whose name starts with the brace.
    const bool is_loose = (is_form || type.empty() || type == "text/plain") &&
                          trim(text).starts_with('{') &&
                          text.find_first_of("&;") == std::string_view::npos;
    EGRET_ASSIGN(const Json* body, is_loose ? contents.json() : contents.declared_json());
    if (!body->is_array()) return read_call(*body, !acts_.empty());
    if (body->get_array().empty()) return error("its batch is empty");
    for (const Json& call : body->get_array()) EGRET_TRY(read_call(call, false));
    return {};
  }

  std::vector<Act> take_acts() { return std::move(acts_); }

 private:
  Status read_document(std::string_view text) {
    EGRET_ASSIGN(auto some, graphql::acts_in_document(text));
    if (acts_.size() + some.size() > max_acts)
      return error("it has more than {} top-level fields", max_acts);
    std::ranges::move(some, std::back_inserter(acts_));
    return {};
  }

  Status read_parameters(std::string_view text, std::string_view place,
                         Status (*check_key)(std::string_view)) {
    if (text.find_first_of(";#") != std::string_view::npos || has_stray_percent(text))
      return error("its {} has a `;`, `#` or `%` that is not percent-encoded", place);
    std::vector<std::string> seen;
    for (const http::Parameter& parameter : http::parameters_of(text)) {
      EGRET_TRY(check_key(parameter.name));
      if (!is_graphql_key(parameter.name)) continue;
      if (std::ranges::count(seen, parameter.name) > 0)
        return error("its {} has `{}` twice", place, parameter.name);
      seen.push_back(parameter.name);
      if (parameter.name == "query") EGRET_TRY(read_document(form_decode(parameter.value)));
      if (parameter.name != "extensions" || parameter.value.empty()) continue;
      EGRET_ASSIGN(const Json extensions, parse_strict_json(form_decode(parameter.value)));
      EGRET_TRY(check_extensions(extensions));
    }
    return {};
  }

  Status read_form(std::string_view text) {
    constexpr std::ptrdiff_t max_separators = 8;
    if (std::ranges::count(text, '&') > max_separators)
      return error("its form has too many fields");
    const std::size_t before = acts_.size();
    EGRET_TRY(read_parameters(text, "form", check_body_key));
    if (acts_.size() == before) return error("its form has no `query`");
    return {};
  }

  // A body may hold only the variables of a document that is in the URL.
  Status read_call(const Json& call, bool url_has_document) {
    const auto* members = call.if_object();
    if (members == nullptr) return error("its JSON is not an object or a list of objects");
    for (const auto& member : *members) EGRET_TRY(check_body_key(member.key()));
    const auto given = [members](std::string_view key) {
      const Json* value = members->if_contains(key);
      return value == nullptr || value->is_null() ? nullptr : value;
    };
    if (const Json* extensions = given("extensions")) EGRET_TRY(check_extensions(*extensions));
    if (const Json* document = given("query")) {
      if (!document->is_string()) return error("its `query` is not a string");
      return read_document(document->get_string());
    }
    if (given("operationName") != nullptr) return persisted_query();
    if (!url_has_document) return error("its JSON has no `query`");
    return {};
  }

  std::vector<Act> acts_;
};

}  // namespace

Result<std::vector<Act>> graphql_acts(Contents& contents) {
  const std::string_view parameters = contents.message().parameters;
  GraphqlReader reader;
  EGRET_TRY(reader.read_url(parameters));
  if (!contents.is_empty()) EGRET_TRY(reader.read_body(contents));
  std::vector<Act> acts = reader.take_acts();
  if (acts.empty() && !parameters.empty()) return error("its URL has parameters but no `query`");
  return acts;
}

}  // namespace egret::policy
