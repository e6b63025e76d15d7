#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "config/spelling.h"
#include "policy/trial/expectation.h"
#include "policy/trial/replay.h"
#include "tests/policy/policies.h"

namespace egret::policy {
namespace {

using namespace test;
using testing::HasSubstr;
using testing::IsEmpty;

// The positions of the tests that fail.
std::vector<std::string> failing_tests(std::string_view text) {
  const Policy policy = as_enforced(policy_from(text));
  std::vector<std::string> failing;
  for (const Expectation& each : must(Expectation::read_all(yaml(text)["tests"]))) {
    if (!each.is_met_by(each.sample.judge(policy).decision)) failing.push_back(each.position);
  }
  return failing;
}

TEST(PolicyTests, ShorthandsGoThroughTheJudge) {
  EXPECT_THAT(failing_tests(R"(
allow:
  - {git: h.example/a/b, push: [agent/**], delete: [agent/old]}
  - {mcp: h.example/mcp, tools: [{name: read, arguments: {n: {max: 5}}}]}
  - {mcp: stdio/files, tools: [list_*]}
  - {preset: anthropic, models: [small]}
  - {host: q.example, query: {dry: "1"}, headers: {X-Tenant: acme}}
  - POST m.example
ask: ["git:h.example/a/b push=main"]
tests:
  - {allow: h.example/a/b.git, push: [agent/x, agent/y], delete: agent/old}
  - {allow: POST h.example/a/b/git-receive-pack, push: refs/heads/agent/x}
  - {deny: h.example/a/b/, delete: agent/x, reason: no_rule}
  - {ask: h.example/a/b, push: main, reason: ask_rule}
  - {allow: h.example/mcp, tool: read, arguments: {n: 5}}
  - {deny: h.example/mcp, tool: read, arguments: '{"n": 6}'}
  - {allow: stdio/files, tool: list_all}
  - {deny: stdio/other, tool: list_all}
  - {allow: stdio/files, body: {jsonrpc: "2.0", id: 1, method: ping}}
  - {allow: api.anthropic.com/v1/messages, model: small}
  - {deny: api.anthropic.com/v1/messages, model: large}
  - {deny: api.anthropic.com/v1/messages, model: small, body: {tools: [type: web_search_20250305]}}
  - {allow: "GET q.example/a?dry=1#x", headers: {x-tenant: acme}}
  - {deny: "GET q.example/a?dry=0", headers: {x-tenant: acme}}
  - {deny: POST m.example, headers: {X-HTTP-Method-Override: DELETE}}
  - {deny: POST h.example/mcp, body: "{", reason: body_unreadable}
)"),
              IsEmpty());
}

TEST(PolicyTests, AnotherVerdictOrReasonFails) {
  EXPECT_THAT(failing_tests("mode: observe\ndeny: b.example\ntests:\n- allow: GET a.example\n"
                            "- deny: GET a.example\n- {deny: GET b.example, reason: no_rule}"),
              testing::ElementsAre("egret.yaml:4:3", "egret.yaml:6:3"));
}

TEST(PolicyTests, AMistakeNamesItsLineAndItsFix) {
  for (const auto& [item, message] : std::vector<std::pair<const char*, const char*>>{
           {"GET a.example", "says what it expects"},
           {"{name: x}", "needs `allow`"},
           {"{allow: GET a.example, deny: GET b.example}", "start another"},
           {"{alow: GET a.example}", "did you mean"},
           {"{allow: a.example}", "write a method"},
           {"{allow: GET a.example, reason: no_rule}", "is for a test of"},
           {"{deny: GET a.example, reason: dlp}", "no_rule"},
           {"{deny: GET a.example, push: main}", "send a POST"},
           {"{deny: a.example, push: 'agent/*'}", "is no ref"},
           {"{deny: a.example, push: []}", "is empty"},
           {"{deny: a.example, push: main, tool: x}", "only one"},
           {"{deny: a.example, tool: x, body: y}", "remove `body`"},
           {"{deny: a.example, tool: x, arguments: [1]}", "must be a map"},
           {"{deny: POST a.example, arguments: {a: 1}}", "needs `tool`"},
           {"{deny: a.example, graphql: {viewer}}", "in quotes"},
           {"{deny: stdio/x, model: m}", "takes `tool`"},
           {"{deny: GET a.example, headers: {a b: c}}", "one word"},
           {R"({deny: GET a.example, headers: {a: "b\nc"}})", "one line"}}) {
    const std::string said = error_of(Expectation::read_all(yaml(fmt::format("- {}", item))));
    EXPECT_THAT(said, testing::StartsWith("egret.yaml:1:")) << item;
    EXPECT_THAT(said, HasSubstr(message)) << item;
  }
}

TEST(PolicyTests, AYamlBodyKeepsItsTypes) {
  EXPECT_EQ(
      config::as_json(yaml("{a: [1, -2.5e3, '3', 007, 1., True, 'true', yes, ~, null], b: {}}")),
      R"({"a":[1,-2.5e3,"3","007","1.",true,"true","yes",null,null],"b":{}})");
}

LoggedCall logged_as(std::string_view method, std::string_view url, std::string_view act = "") {
  const auto typed = must(TypedRequest::parse(method, url));
  LoggedCall call{typed.method, typed.destination, typed.path, typed.parameters};
  if (!act.empty()) call.acts.push_back(Act::parse(act).value());
  return call;
}

TEST(JudgingAgain, IsUncertainOnlyWhereARuleNeedsWhatIsMissing) {
  const Policy policy = policy_from(R"(allow:
    - a.example
    - {host: q.example, query: {a: b}}
    - {host: h.example, headers: {a: b}}
    - {mcp: m.example/mcp, tools: [x, {name: y, arguments: {a: b}}]})");
  const auto is_certain = [&policy](LoggedCall&& call, bool LoggedCall::*lacking = nullptr) {
    if (lacking != nullptr) call.*lacking = false;
    return judge_again(policy, call).is_certain;
  };
  EXPECT_TRUE(is_certain(logged_as("GET", "a.example"), &LoggedCall::has_parameters));
  EXPECT_TRUE(is_certain(logged_as("GET", "a.example"), &LoggedCall::has_acts));
  EXPECT_TRUE(is_certain(logged_as("GET", "b.example"), &LoggedCall::has_path));
  EXPECT_TRUE(is_certain(logged_as("POST", "m.example/mcp", "tool:x")));
  EXPECT_FALSE(is_certain(logged_as("GET", "a.example"), &LoggedCall::has_path));
  EXPECT_FALSE(is_certain(logged_as("GET", "q.example?a=b"), &LoggedCall::has_parameters));
  EXPECT_FALSE(is_certain(logged_as("GET", "h.example")));
  EXPECT_FALSE(is_certain(logged_as("POST", "m.example/mcp")));
  EXPECT_FALSE(is_certain(logged_as("POST", "m.example/mcp", "tool:y")));
  EXPECT_FALSE(is_certain(logged_as("POST", "m.example/mcp", "tool:x"), &LoggedCall::has_acts));
}

TEST(Replaying, CountsEveryCallPastItsLimitOfGroups) {
  const Policy nothing;
  Replay replay(nothing);
  for (std::size_t i = 0; i < Replay::max_groups + 5; ++i)
    replay.add(logged_as("GET", fmt::format("h{}.example", i)), {Fate::allow});
  EXPECT_EQ(replay.changed(), Replay::max_groups + 5);
  EXPECT_TRUE(replay.groups().front()->is_rest);
  EXPECT_EQ(replay.groups().front()->count, 5);
}

}  // namespace
}  // namespace egret::policy
