// The input is a line of conditions in YAML, a query, and a body, with a line feed between each.
#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

#include "policy/deep/conditions.h"
#include "policy/deep/model.h"
#include "policy/deep/prose.h"
#include "tests/fuzz/input.h"
#include "tests/fuzz/targets.h"

namespace egret::fuzz {
namespace {

// In valid JSON, each colon outside a string follows a key.
std::size_t keys_written_in(std::string_view json) {
  std::size_t count = 0;
  bool is_quoted = false;
  for (std::size_t i = 0; i < json.size(); ++i) {
    if (json[i] == '"') is_quoted = !is_quoted;
    if (json[i] == ':' && !is_quoted) ++count;
    if (json[i] == '\\') ++i;
  }
  return count;
}

// NOLINTNEXTLINE(misc-no-recursion): the parser limits the depth.
bool differs_only_by_empty_strings(const policy::Json& bare, const policy::Json& whole) {
  if (bare.kind() != whole.kind()) return false;
  if (bare.is_array())
    return std::ranges::equal(bare.get_array(), whole.get_array(), differs_only_by_empty_strings);
  // As text, since Boost reads 0e999 as a NaN, which equals nothing.
  if (!bare.is_object()) return bare == "" || serialize(bare) == serialize(whole);
  if (bare.get_object().size() != whole.get_object().size()) return false;
  const auto* other = whole.get_object().begin();
  for (const auto& member : bare.get_object()) {
    if (member.key() != other->key() ||
        !differs_only_by_empty_strings(member.value(), other++->value())) {
      return false;
    }
  }
  return true;
}

std::string model_acts_in(std::string_view body) {
  const Destination destination;
  const http::Headers headers;
  const policy::Message message{{"POST", destination, "/v1/messages"}, "", headers, body};
  policy::Contents contents(message);
  const auto acts = policy::model_acts(contents, true);
  if (!acts) return "refused";
  std::string text;
  for (const policy::Act& act : *acts) text += act.text() + "\n";
  return text;
}

void check_conditions(std::string_view yaml, std::string_view query, const policy::Json* body) {
  const auto node = config::parse_document(yaml, "/egret.yaml", "egret.yaml");
  if (!node) return;
  const auto grant = policy::Conditions::read(*node, policy::Effect::grant);
  const auto restriction = policy::Conditions::read(*node, policy::Effect::restrict);
  if (!grant || !restriction) return;
  constexpr std::string_view property = "a restriction holds wherever the same grant does";
  require(!grant->hold_for_query(query) || restriction->hold_for_query(query), property, query);
  const auto granted = grant->hold_for_json(body);
  const auto restricted = restriction->hold_for_json(body);
  require(!granted || !*granted || (restricted && *restricted), property, yaml);
}

}  // namespace

bool bodies(std::string_view bytes) {
  const std::string_view yaml = take_until(bytes, '\n');
  const std::string_view query = take_until(bytes, '\n');
  const auto body = policy::parse_strict_json(bytes);
  check_conditions(yaml, query, body ? &*body : nullptr);
  const auto bare = policy::parse_strict_json(policy::without_prose(bytes));
  require(bare.ok() == body.ok(), "JSON is valid without its prose only if it is with it", bytes);
  if (!body) {
    require(bytes.empty() || model_acts_in(bytes) == "refused", "what is no JSON names no model");
    return false;
  }
  require(differs_only_by_empty_strings(*bare, *body), "only prose is taken out", bytes);
  const std::string written = boost::json::serialize(*body);
  require(keys_written_in(bytes) == keys_written_in(written), "no key is dropped", written);
  // Boost writes a number that is too large as one that it cannot read.
  if (policy::parse_strict_json(written))
    require_same(model_acts_in(bytes), model_acts_in(written), "spelling changes no act");
  return true;
}

}  // namespace egret::fuzz
