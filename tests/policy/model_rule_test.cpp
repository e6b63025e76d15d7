#include <gmock/gmock.h>

#include "policy/deep/prose.h"
#include "tests/policy/rulings.h"

namespace egret::test {
namespace {

using testing::Contains;
using testing::ElementsAre;

Sent calling(std::string body, std::string_view path = "/v1/messages") {
  return {fmt::format("POST model.test{}", path), std::move(body)};
}

TEST(ModelRule, ProvidersToolsNeedToBeNamed) {
  const auto policy = policy_from("allow: [model.test]");
  const std::initializer_list<std::pair<const char*, const char*>> calls{
      {R"({"tools":[{"type":"web_search_20250305","name":"web_search"}]})", "web_search"},
      {R"({"tools":[{"name":"a"},{"type":"web_fetch_20250910"}]})", "web_fetch"},
      {R"({"mcp_servers":[{"type":"url"}]})", "mcp"},
      {R"({"tools":[{"type":"mcp","server_url":"https://x.test"}]})", "mcp"},
      {R"({"tools":[{"type":"web_search_preview","external_web_access":false}]})", "web_search"},
      {R"({"web_search_options":{}})", "web_search"},
      {R"({"model":"gpt-4o-search-preview"})", "web_search"},
      {R"({"model":"a/b:online:nitro"})", "web_search"},
      {R"({"toolConfig":{"tools":[{"systemTool":{"name":"nova_grounding"}}]}})", "web_search"},
      {R"({"tools":{"google_search":{}}})", "web_search"},
      {R"({"Tools":[{"urlContext":{}}]})", "web_fetch"},
      {R"({"requests":[{"params":{"tools":[{"type":"web_\u0073earch"}]}}]})", "web_search"},
      {R"({"tools":[{"type":"namespace","tools":[{"type":"mcp"}]}]})", "mcp"},
  };
  for (const auto& [body, tool] : calls) {
    EXPECT_EQ(verdict(policy, calling(body)), "no_rule") << body;
    const std::string rule = judged(policy, calling(body)).suggestion;
    EXPECT_EQ(rule, fmt::format("POST model.test/v1/messages provider_tools={}", tool));
    auto wider = policy;
    must(wider.allow_typed(rule));
    EXPECT_EQ(verdict(wider, calling(body)), "allow") << body;
  }
}

TEST(ModelRule, AnEndpointThatSearchesIsAProvidersTool) {
  const Sent search{"POST api.openai.com/v1/alpha/search", R"({"model":"m"})"};
  EXPECT_EQ(verdict(policy_from("allow: [api.openai.com]"), search), "no_rule");
  EXPECT_EQ(verdict(policy_from("allow: [preset: openai]"), search), "no_rule");
  EXPECT_EQ(verdict(policy_from("allow: [{preset: openai, provider_tools: web_search}]"), search),
            "allow");
}

TEST(ModelRule, ToolsAreLookedForWhereverAPresetLetsThemGo) {
  const auto policy = policy_from("allow: [model.test]");
  for (const char* path : {"/v1alpha/interactions", "/v1/messages/count_tokens",
                           "/v1/responses/input_tokens", "/v1beta/models/m:countTokens"})
    EXPECT_EQ(verdict(policy, calling(R"({"tools":[{"type":"mcp"}]})", path)), "no_rule") << path;
}

TEST(ModelRule, ABodyThatTheOriginMightReadOtherwiseIsRefused) {
  const auto policy = policy_from("allow: [model.test]");
  Sent sent = calling(
      " \t\n\r \r \t\r\n\r"
      R"({"tools":[{"type":"mcp"}]})");
  sent.headers.emplace_back("Content-Encoding", "br");
  EXPECT_EQ(verdict(policy, sent), "body_unreadable");
  sent = calling(R"(["models/m",[{}]])");
  sent.headers = {{"Content-Type", "application/json+protobuf"}};
  EXPECT_EQ(verdict(policy, sent), "body_unreadable");
  EXPECT_EQ(verdict(policy, calling("[[1]]", "/responses")), "allow");
}

TEST(ModelRule, OnlyWellFormedProseIsSkipped) {
  EXPECT_EQ(policy::without_prose(R"({"text": "a\"b\\","model":"m","a":["text","b"]})"),
            R"({"text": ""      ,"model":"m","a":["text","b"]})");
  for (const char* odd : {R"({"text":"a\q"})", "{\"text\":\"a\nb\"}", "{\"text\":\"\xC3\\\"a\"}",
                          R"({"text":"\u+123"})", R"({"text":"a)"})
    EXPECT_EQ(policy::without_prose(odd), odd);
}

TEST(ModelRule, HonestCallsPass) {
  const auto policy = policy_from("allow: [model.test]");
  for (const char* body :
       {R"({"tools":[{"name":"web_search","input_schema":{"properties":{"mcp":{}}}}]})",
        R"({"tools":[{"type":"web_search","external_web_access":false}],"mcp_servers":[]})",
        R"({"messages":[{"content":[{"input":{"tools":[{"type":"web_search"}]}}]}]})",
        R"({"messages":[{"content":"cut in half \ud83d"}]})", "To=%2B1555&Body=hi",
        "<message>{}</message>"})
    EXPECT_EQ(verdict(policy, calling(body)), "allow") << body;
  EXPECT_EQ(verdict(policy, calling(R"({"tools":[{"type":"mcp"}]})", "/v1/notes")), "allow");
}

TEST(ModelRule, WhatCannotBeReadIsRefusedUnlessNothingHangsOnIt) {
  const auto strict = policy_from("allow: [model.test]");
  const auto lax = policy_from("allow: [{host: model.test, provider_tools: '*'}]");
  for (const std::string& body :
       {std::string(R"({"tools":[],"tools":[{"type":"mcp"}]})"), std::string("{tools:[]}"),
        std::string("/**/{}"), std::string("{}{}"), std::string("\x2a\x02\x22\0", 4)}) {
    EXPECT_EQ(verdict(strict, calling(body, "/v1/x/../messages/")), "body_unreadable") << body;
    EXPECT_EQ(verdict(lax, calling(body)), "allow") << body;
  }
}

TEST(ModelRule, AListOfModelsGoverns) {
  const auto policy = policy_from("allow: ['**', {host: model.test, models: [small-*]}]");
  EXPECT_EQ(verdict(policy, calling(R"({"model":"small-1"})")), "allow");
  EXPECT_EQ(verdict(policy, calling("{}", "/v1beta/models/small-1:generateContent")), "allow");
  EXPECT_EQ(verdict(policy, {"GET model.test/v1/models"}), "allow");
  for (const Sent& other :
       {calling(R"({"model":"large"})"), calling("{}"), calling(R"({"model":["small-1",5]})"),
        calling(R"({"model":"small-1","Model":"large"})"),
        calling(R"({"model":"small-1"})", "/v1beta/models/large:generateContent"),
        calling(R"({"model":"small-1"})", "/model/large/converse"),
        calling("", "/v1beta/models/large:generateContent?contents.parts.text=hi"),
        calling(R"({"model":"small-1","tools":[{"type":"advisor","model":"large"}]})"),
        calling(R"({"requests":[{"params":{"model":"large"}}]})", "/v1/messages/batches"),
        calling(R"({"model":"large"})", "/v1/images/generations"),
        Sent{"WEBSOCKET model.test/v1/realtime?model=large"}})
    EXPECT_EQ(verdict(policy, other), "no_rule") << other.line << other.body;
}

TEST(ModelRule, APresetTakesModelsAndTools) {
  const auto policy =
      policy_from("allow: [{preset: anthropic, models: claude-h*, provider_tools: web_search}]");
  const std::string line = "POST api.anthropic.com/v1/messages";
  const Sent search{line, R"({"model":"claude-h1","tools":[{"type":"web_search_20250305"}]})"};
  EXPECT_THAT(acts_in(policy, search), ElementsAre("model:claude-h1", "provider_tool:web_search"));
  EXPECT_EQ(judged(policy, search).ruling.decision.rule->preset(), "anthropic");
  EXPECT_EQ(verdict(policy, search), "allow");
  EXPECT_EQ(verdict(policy, {line, R"({"model":"claude-o1"})"}), "no_rule");
  EXPECT_EQ(verdict(policy, {line, R"({"model":"claude-h1","mcp_servers":[{}]})"}), "no_rule");
}

TEST(ModelRule, ModelsCanBeDeniedAndAskedAbout) {
  const auto policy = policy_from(
      "{allow: [model.test], deny: ['model.test models=huge'], ask: ['model.test models=large',"
      " 'model.test provider_tools=web_*']}");
  EXPECT_EQ(verdict(policy, calling(R"({"model":"small"})")), "allow");
  EXPECT_EQ(verdict(policy, calling(R"({"model":"large"})")), "ask");
  EXPECT_EQ(verdict(policy, calling(R"({"model":" HUGE"})")), "deny_rule");
  EXPECT_EQ(verdict(policy, calling(R"({"model":"small","web_search_options":{}})")), "ask");
  EXPECT_THAT(acts_in(policy, calling(R"({"model":"small"})")), Contains("model:small"));
}

}  // namespace
}  // namespace egret::test
