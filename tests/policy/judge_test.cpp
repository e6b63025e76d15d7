#include <gmock/gmock.h>

#include "tests/policy/rulings.h"

namespace egret::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Sent using_tool(std::string_view name, std::string_view arguments = "{}") {
  return {"POST m.test/mcp",
          fmt::format(R"({{"jsonrpc":"2.0","id":1,"method":"tools/call",)"
                      R"("params":{{"name":"{}","arguments":{}}}}})",
                      name, arguments),
          {{"Content-Type", "application/json"}, {"Accept", "text/event-stream"}}};
}

policy::Policy under_base(std::string_view base_text, policy::Mode mode, std::string_view text) {
  auto base = policy_from(base_text);
  base.mode = mode;
  base.is_base = true;
  auto project = policy_from(text);
  project.base = std::make_shared<const policy::Policy>(std::move(base));
  return project;
}

TEST(Judge, DenyBeatsAskWhichBeatsAllow) {
  const auto policy = policy_from(R"(
allow: [{mcp: m.test/mcp, tools: ["*"]}]
ask: [{mcp: m.test/mcp, tools: [write_*]}]
deny: [{mcp: m.test/mcp, tools: [{name: "*", arguments: {path: {under: /etc}}}]}])");
  EXPECT_EQ(verdict(policy, using_tool("read_file", R"({"path":"/srv"})")), "allow");
  EXPECT_EQ(verdict(policy, using_tool("write_file", R"({"path":"/srv"})")), "ask");
  EXPECT_EQ(verdict(policy, using_tool("write_file", R"({"path":"/etc/x"})")), "deny_rule");
}

TEST(Judge, AnEndpointIsGovernedWhereverItsServerMightServeIt) {
  const auto policy = policy_from("allow: [m.test, 'mcp:m.test/mcp tools=read']");
  Sent sent = using_tool("write");
  for (const char* line : {"POST m.test/mcp/", "POST m.test/MCP", "POST m.test/mcp/x",
                           "POST m.test/mcp.json", "PUT m.test/mcp"}) {
    sent.line = line;
    EXPECT_EQ(verdict(policy, sent), "no_rule") << line;
  }
  EXPECT_EQ(verdict(policy, {"WEBSOCKET m.test/mcp"}), "body_unreadable");
  EXPECT_EQ(verdict(policy, {"POST m.test/token", "a=b"}), "allow");
}

TEST(Judge, ObserveMarksWhatEnforceWouldDenyAndKeepsRestrictions) {
  const auto policy = policy_from(R"(
mode: observe
allow: [a.test, 'mcp:m.test/mcp tools=read']
ask: [PUT b.test]
deny: [DELETE b.test, 'mcp:m.test/mcp tools=erase'])");
  EXPECT_EQ(verdict(policy, {"GET a.test/"}), "allow");
  EXPECT_EQ(verdict(policy, {"GET b.test/"}), "observed");
  EXPECT_EQ(verdict(policy, {"PUT b.test/"}), "ask");
  EXPECT_EQ(verdict(policy, {"DELETE b.test/"}), "deny_rule");
  EXPECT_EQ(verdict(policy, {"GET 192.168.0.1/"}), "private_address");
  EXPECT_EQ(verdict(policy, using_tool("read")), "allow");
  EXPECT_EQ(verdict(policy, using_tool("write")), "observed");
  EXPECT_EQ(verdict(policy, using_tool("erase")), "deny_rule");
  EXPECT_EQ(verdict(policy, {"POST m.test/mcp", "{"}), "body_unreadable");
  EXPECT_EQ(verdict(policy, {"POST a.test/v1/messages", "{"}), "observed");
}

TEST(Judge, ObserveFindsActsThatNoRuleAsksFor) {
  EXPECT_THAT(acts_in(policy_from("mode: observe"), using_tool("read")), ElementsAre("tool:read"));
  EXPECT_THAT(acts_in(policy_from("allow: [m.test]"), using_tool("read")), ElementsAre());
  for (const char* other : {R"({"jsonrpc":"2.0","method":"eth_call"})", R"({"result":1})"})
    EXPECT_THAT(acts_in(policy_from("mode: observe"), {"POST m.test/", other}), ElementsAre());
  const Sent stream{"GET m.test/sse", "", {{"Accept", "text/event-stream"}}};
  EXPECT_THAT(acts_in(policy_from("mode: observe"), stream), ElementsAre("mcp"));
}

TEST(Judge, AResourceIsDeniedInAnySpelling) {
  const auto policy = policy_from(
      "{allow: ['mcp:m.test resources=file:*'], deny: ['mcp:m.test resources=file:///etc/a']}");
  const auto reading = [&policy](std::string_view uri) {
    return verdict(policy,
                   {"POST m.test/",
                    fmt::format(R"({{"method":"resources/read","params":{{"uri":"{}"}}}})", uri)});
  };
  EXPECT_EQ(reading("file:///srv/a%20b"), "allow");
  for (const char* uri : {"file:///./etc/a", "file:///%65tc/a", "file:////etc/a", "file:/etc/a?x",
                          "file://localhost/etc/a", "file:///srv/..?x"})
    EXPECT_EQ(reading(uri), "deny_rule") << uri;
}

TEST(Judge, NamesHaveALimitTogether) {
  std::string names = R"("a")";
  while (names.size() < 2 * policy::max_act_names_bytes) names += fmt::format(R"(,"{:4000}")", "");
  const Sent sent{"POST m.test/v1/messages", fmt::format(R"({{"models":[{}]}})", names)};
  EXPECT_THAT(judged(policy_from("allow: [m.test]"), sent).ruling.detail,
              HasSubstr("MiB of names"));
}

TEST(Judge, ABaseIsOnlyNarrowed) {
  using policy::Mode;
  const auto capped = under_base("allow: ['mcp:m.test/mcp tools=read']", Mode::enforce,
                                 "{mode: observe, allow: [m.test, b.test]}");
  EXPECT_EQ(verdict(capped, using_tool("read")), "allow");
  EXPECT_EQ(verdict(capped, {"GET b.test/"}), "no_rule");
  const Judged refused = judged(capped, using_tool("write"));
  EXPECT_TRUE(refused.ruling.decision.denied() && refused.ruling.decision.is_by_base);
  EXPECT_EQ(refused.suggestion, "");

  const auto fenced =
      under_base("deny: ['mcp:m.test/mcp tools=erase']", Mode::defer, "allow: [m.test]");
  EXPECT_EQ(verdict(fenced, using_tool("write")), "allow");
  EXPECT_EQ(verdict(fenced, using_tool("erase")), "deny_rule");
  EXPECT_FALSE(judged(fenced, {"GET b.test/"}).ruling.decision.is_by_base);
}

TEST(Judge, ALoggedRequestIsJudgedByItsActsOrNotAtAll) {
  const auto logged = [](std::string_view text, std::vector<policy::Act> acts) {
    const Sent sent{"POST m.test/mcp", "", {}, policy::Message::Body::logged, std::move(acts)};
    const auto policy = policy_from(text);
    return judged(policy, sent).ruling.is_certain ? verdict(policy, sent) : "cannot tell";
  };
  const policy::Act read{policy::Act::Kind::tool, "read"};
  EXPECT_EQ(logged("allow: ['mcp:m.test/mcp tools=read']", {read}), "allow");
  EXPECT_EQ(logged("allow: ['mcp:m.test/mcp tools=write']", {read}), "no_rule");
  EXPECT_EQ(logged("allow: ['mcp:m.test/mcp tools=read']", {}), "cannot tell");
  EXPECT_EQ(logged("allow: [{mcp: m.test, tools: [{name: read, arguments: {a: b}}]}]", {read}),
            "cannot tell");
  EXPECT_EQ(logged("allow: [{host: m.test, headers: {a: b}}]", {}), "cannot tell");
}

TEST(Judge, ARateCountsWhatItsOwnRuleCovers) {
  const auto policy =
      policy_from("allow: ['mcp:m.test/mcp tools=*', {mcp: m.test/mcp, tools: send, rate: 1/min}]");
  const auto uses = [&policy](const std::string& body) {
    const Destination any;
    return policy.rates.at(0).uses({"POST", any, "/"},
                                   judged(policy, {"POST m.test/mcp", body}).ruling.decision);
  };
  const std::string send = using_tool("send").body;
  EXPECT_EQ(uses(send), 1U);
  EXPECT_EQ(uses(fmt::format("[{0},{0},{0}]", send)), 3U);
  EXPECT_EQ(uses(using_tool("read").body), 0U);
  EXPECT_EQ(uses(R"({"method":"initialize"})"), 0U);

  const auto models =
      policy_from("allow: [a.test models=*, {host: a.test, models: b, rate: 1/min}]");
  const auto used = [&models](std::string_view model) {
    const Sent sent{"POST a.test/v1/messages", fmt::format(R"({{"model":"{}"}})", model)};
    return judged(models, sent).ruling.decision.deep_rules.size();
  };
  EXPECT_EQ(used("a"), 1U);
  EXPECT_EQ(used("b"), 2U);
}

TEST(DeepRuleText, TheShortFormReadsBack) {
  const std::initializer_list<std::pair<const char*, const char*>> forms{
      {"GIT: https://Git.test/a/b  delete=* push=main,x/**",
       "git:git.test/a/b push=refs/heads/main,refs/heads/x/** delete=refs/**"},
      {"mcp:http://m.test:8080/mcp tools=a", "mcp:http://m.test:8080/mcp tools=a"},
      {"mcp:stdio/* prompts=p", "mcp:stdio prompts=p"},
      {"post a.test/v1/x models=m*", "POST a.test/v1/x models=m*"},
      {"git:8080/path", "git:8080/path"},
  };
  for (const auto& [typed, text] : forms) {
    EXPECT_EQ(must(policy::Policy().allow_typed(typed)), text);
    EXPECT_EQ(must(policy::Policy().allow_typed(text)), text);
  }
}

TEST(DeepRuleText, MistakesNameTheirFix) {
  const std::initializer_list<std::pair<const char*, const char*>> mistakes{
      {"allow: [{host: a.test, push: main}]", "`push` belongs in a rule with `git`"},
      {"allow: [{git: a.test/x, models: m}]", "`models` belongs in a rule with `host`"},
      {"allow: [{git: a.test/x, mcp: a.test}]", "has `git` already"},
      {"allow: [{git: a.test/x, methods: GET}]", "`methods` belongs in a rule with `host`"},
      {"allow: [{git: 'git@a.test:x/y.git'}]", "cannot see into SSH"},
      {"allow: [{git: a.test/x, push: '+a:b'}]", "is no ref"},
      {"allow: [{mcp: a.test, tool: x}]", R"(did you mean "tools")"},
      {"deny: [{mcp: a.test, tools: []}]", R"("tools" is empty)"},
      {"deny: [{mcp: a.test, pin: true}]", "under `allow`"},
      {"allow: [{host: a.test, provider_tools: browse}]", "one of web_search, web_fetch, mcp"},
      {"allow: [{preset: npm, models: x}]", "a model's API"},
      {"allow: [{tcp: 'a.test:1', query: {a: b}}]", "no other key"},
      {"allow: [{host: a.test, body: {a: {b: c}}}]", "named with a dot"},
      {"allow: [{host: a.test, query: {a: }}]", "say what this must be"},
      {"allow: [{host: a.test, query: }]", R"("query" is empty)"},
      {"quiet: ['git:a.test/x']", "only a rule under `allow`, `ask` or `deny`"},
  };
  for (const auto& [text, fix] : mistakes)
    EXPECT_THAT(error_of(try_policy(text)), HasSubstr(fix)) << text;
}

}  // namespace
}  // namespace egret::test
