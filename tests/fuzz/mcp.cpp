// The input is the manner of cutting, and a text. That is read as a client's message, as a
// server's, and as a stream of events. Only names that start with `ok` are allowed.
#include <boost/json/parse.hpp>

#include "policy/deep/judge.h"
#include "proxy/mcp/framings.h"
#include "proxy/mcp/lists.h"
#include "tests/fuzz/input.h"
#include "tests/fuzz/targets.h"

namespace egret::fuzz {
namespace {

using policy::Json;
using proxy::mcp::Callers;

constexpr std::size_t small_limit = 2000;

const policy::Policy& mcp_policy() {
  static const policy::Policy rules = [] {
    policy::Policy made;
    require(made.allow_typed("mcp:stdio tools=ok* resources=ok* prompts=ok*").ok(), "it is a rule");
    return made;
  }();
  return rules;
}

// The model is a plain parser, for which the last of two keys wins.
Json plainly_parsed(std::string_view text) {
  boost::json::error_code failure;
  return boost::json::parse(text, failure, {}, {.max_depth = policy::max_json_depth});
}

std::vector<Json> messages_of(const Json& value) {
  const auto* batch = value.if_array();
  return batch != nullptr ? std::vector<Json>(batch->begin(), batch->end())
                          : std::vector<Json>(1, value);
}

const Json* member_of(const Json* value, std::string_view name) {
  return value != nullptr && value->is_object() ? value->get_object().if_contains(name) : nullptr;
}

bool is_ok_name(const Json* name) {
  return name != nullptr && name->is_string() && name->get_string().starts_with("ok");
}

void check_refusal(const Callers& callers) {
  const std::string reply = callers.error("no_rule", "no");
  require(policy::parse_strict_json(reply).ok() && reply.find_first_of("\r\n") == std::string::npos,
          "a refusal is one line of JSON", reply);
}

bool check_client_message(std::string_view text) {
  const Callers callers = Callers::of_requests(text);
  check_refusal(callers);
  static_cast<void>(proxy::mcp::cancelled_id(text));
  if (text.empty() || !policy::judge_local(mcp_policy(), "fuzz", text).decision.allowed())
    return false;
  std::size_t requests = 0;
  const Json parsed = plainly_parsed(text);
  for (const Json& message : messages_of(parsed)) {
    const Json* method = member_of(&message, "method");
    if (method != nullptr && member_of(&message, "id") != nullptr) ++requests;
    require(method == nullptr || *method != "tools/call" ||
                is_ok_name(member_of(member_of(&message, "params"), "name")),
            "no refused tool is called", text);
  }
  require(parsed.is_null() || !callers.is_whole || callers.ids.size() == requests,
          "each request would be answered", text);
  return true;
}

std::optional<std::string> screened_message(std::string_view text, std::string_view /*event*/) {
  auto filtered = proxy::mcp::filter_lists(text, [](const policy::Act& act, const Json&) {
    return policy::is_offered(mcp_policy(), {.local_name = "fuzz"}, act);
  });
  if (filtered) return std::move(*filtered);
  check_refusal(Callers::of_responses(text));
  return Callers::of_responses(text).error("list_unreadable", "no");
}

void check_offered(std::string_view text) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 4> lists{
      {{"tools", "name"},
       {"prompts", "name"},
       {"resources", "uri"},
       {"resourceTemplates", "uriTemplate"}}};
  for (const Json& message : messages_of(plainly_parsed(text))) {
    for (const auto& [key, name] : lists) {
      const Json* list = member_of(member_of(&message, "result"), key);
      if (list == nullptr || !list->is_array()) continue;
      for (const Json& item : list->get_array())
        require(is_ok_name(member_of(&item, name)), "nothing refused is offered", text);
    }
  }
}

void check_events(std::string_view stream) {
  std::string data;
  while (!stream.empty()) {
    const std::string_view line = take(stream, stream.find_first_of("\r\n"));
    take(stream, stream.starts_with("\r\n") ? 2 : 1);
    if (line.starts_with("data:")) data.append(line.substr(5)) += '\n';
    if (line.empty()) check_offered(std::exchange(data, {}));
  }
  check_offered(data);
}

std::optional<std::string> passed_by(proxy::BodyFilter& filter, Pieces pieces) {
  std::string out;
  pieces.emplace_back();
  for (const std::string_view& piece : pieces) {
    const auto passed = filter.pass(piece, &piece == &pieces.back());
    if (!passed) return std::nullopt;
    out += *passed;
  }
  return out;
}

}  // namespace

bool mcp(std::string_view bytes) {
  const std::size_t manner = take_number(bytes);
  bool is_accepted = check_client_message(bytes);
  for (const auto open : {proxy::mcp::edit_whole_body, proxy::mcp::edit_events}) {
    const auto whole = passed_by(*open(screened_message, small_limit), {bytes});
    const auto in_pieces = passed_by(*open(screened_message, small_limit), cut(bytes, manner));
    require_same(whole.value_or("?"), in_pieces.value_or("?"), "cutting changes nothing");
    if (!whole) continue;
    (open == proxy::mcp::edit_events ? check_events : check_offered)(*whole);
    const auto again = passed_by(*open(screened_message, proxy::mcp::max_message_size), {*whole});
    require_same(*whole, again.value_or("?"), "what has nothing to remove passes unchanged");
    is_accepted = is_accepted || (*whole != bytes && !contains(*whole, "list_unreadable"));
  }
  return is_accepted;
}

}  // namespace egret::fuzz
