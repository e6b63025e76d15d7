#include "policy/trial/expectation.h"

#include "base/text.h"
#include "config/spelling.h"

namespace egret::policy {
namespace {

// A key with no value is more likely unfinished than meant to be absent.
Status refuse_empty_values(const config::Node& item) {
  EGRET_ASSIGN(const auto entries, item.entries());
  for (const config::Entry& entry : entries) {
    const bool is_empty_list =
        entry.value.is_list() && !iequals(entry.name, "body") && entry.value.items()->empty();
    if (entry.value.is_blank() || is_empty_list) {
      return entry.key.error(
          fmt::format(R"("{}" is empty; give it a value, or remove it)", to_lower(entry.name)));
    }
  }
  return {};
}

Result<std::optional<std::string>> text_if_given(const config::Node& node) {
  if (!node.present()) return std::nullopt;
  EGRET_ASSIGN(std::string text, node.text());
  return text;
}

Result<std::optional<std::string>> json_or_text_if_given(const config::Node& node) {
  if (node.is_map() || node.is_list()) return config::as_json(node);
  return text_if_given(node);
}

Result<Sketch> read_sketch(const config::Node& item, const config::Node& target) {
  Sketch sketch;
  EGRET_ASSIGN(const std::string typed, target.text());
  sketch.aim_at(typed);
  EGRET_ASSIGN(const auto headers, item["headers"].entries());
  for (const config::Entry& header : headers) {
    EGRET_ASSIGN(const auto values, header.value.texts());
    for (const std::string& value : values) sketch.headers.emplace_back(header.name, value);
    if (values.empty()) sketch.headers.emplace_back(header.name, "");
  }
  EGRET_ASSIGN(sketch.body, json_or_text_if_given(item["body"]));
  EGRET_ASSIGN(sketch.push, item["push"].texts());
  EGRET_ASSIGN(sketch.deletes, item["delete"].texts());
  EGRET_ASSIGN(sketch.tool, text_if_given(item["tool"]));
  EGRET_ASSIGN(sketch.arguments, json_or_text_if_given(item["arguments"]));
  if (item["graphql"].is_map())
    return item["graphql"].error("put the document in quotes, or YAML reads its braces as a map");
  EGRET_ASSIGN(sketch.graphql, text_if_given(item["graphql"]));
  EGRET_ASSIGN(sketch.model, text_if_given(item["model"]));
  return sketch;
}

Result<Verdict> read_expected_verdict(const config::Node& item) {
  std::vector<Verdict> named;
  for (const Verdict verdict : {Verdict::allow, Verdict::ask, Verdict::deny}) {
    if (item[name_of(verdict)].present()) named.push_back(verdict);
  }
  if (named.size() == 1) return named.front();
  return item.error(named.empty()
                        ? "a test needs `allow`, `ask` or `deny`, like `- allow: GET example.com/a`"
                        : "a test has one of `allow`, `ask` and `deny`; start another with -");
}

Result<std::string_view> read_expected_reason(const config::Node& node, Verdict verdict) {
  if (!node.present()) return "";
  if (verdict == Verdict::allow) return node.error("`reason` is for a test of `ask` or `deny`");
  if (verdict == Verdict::ask) return node.one_of({"ask_rule", "no_rule"});
  return node.one_of(
      {"no_rule", "deny_rule", "body_unreadable", "private_address", "approval_server"});
}

Result<Expectation> read_expectation(const config::Node& item) {
  if (!item.is_map())
    return item.error("a test says what it expects, like `- allow: GET example.com/a`");
  EGRET_TRY(item.expect_keys({"allow", "ask", "deny", "name", "reason", "headers", "body", "push",
                              "delete", "tool", "arguments", "graphql", "model"}));
  EGRET_TRY(refuse_empty_values(item));
  Expectation test{.position = item.position()};
  EGRET_ASSIGN(test.verdict, read_expected_verdict(item));
  EGRET_ASSIGN(test.reason, read_expected_reason(item["reason"], test.verdict));
  EGRET_ASSIGN(const auto name, text_if_given(item["name"]));
  test.name = trim(name.value_or(""));
  EGRET_ASSIGN(const Sketch sketch, read_sketch(item, item[name_of(test.verdict)]));
  auto sample = Sample::of(sketch);
  if (!sample) return item.error(sample.error().message);
  test.sample = std::move(*sample);
  return test;
}

}  // namespace

Result<std::vector<Expectation>> Expectation::read_all(const config::Node& list) {
  std::vector<Expectation> tests;
  if (list.is_blank()) return tests;
  EGRET_ASSIGN(const auto items, list.items());
  for (const config::Node& item : items) {
    EGRET_ASSIGN(tests.emplace_back(), read_expectation(item));
  }
  return tests;
}

bool Expectation::is_met_by(const Decision& decision) const {
  return decision.verdict == verdict && (reason.empty() || decision.reason == reason);
}

Policy as_enforced(Policy policy) {
  if (policy.mode == Mode::observe) policy.mode = Mode::enforce;
  return policy;
}

}  // namespace egret::policy
