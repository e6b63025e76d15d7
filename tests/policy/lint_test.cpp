#include "policy/lint/lint.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/policy/policies.h"

namespace egret::policy {
namespace {

using namespace test;
using testing::HasSubstr;

// The key `bound` stands for a credential's `hosts`, and `foreign` for its `foreign: allow`.
std::string remarks_on(std::string_view text) {
  const Policy policy = policy_from(text);
  const RuleSet hosts = must(RuleSet::read(yaml(text)["bound"], Effect::grant));
  std::vector<Binding> bindings;
  if (!hosts.rules().empty())
    bindings.push_back({"KEY", "", &hosts, yaml(text)["foreign"].present()});
  std::string all;
  for (const auto& some : {find_dead_rules(policy), find_open_rules(policy, bindings),
                           find_idle_credentials(policy, bindings)}) {
    for (const Remark& remark : some) all += remark.text + "\n";
  }
  return all;
}

void expect_remark(std::string_view words, std::initializer_list<std::string_view> policies) {
  for (const auto text : policies)
    EXPECT_THAT(remarks_on(text), HasSubstr(std::string(words))) << text;
}

void expect_silence(std::initializer_list<std::string_view> policies) {
  for (const auto text : policies) EXPECT_EQ(remarks_on(text), "") << text;
}

TEST(Lint, FindsARuleThatAnotherOverrules) {
  expect_remark(
      "never applies",
      {"allow: '*.a.example'\ndeny: '**.example'", "allow: a.example/v1/*/x\ndeny: a.example/V1/**",
       "allow: a.example/a*.tgz\ndeny: a.example/*.tgz",
       "allow: GET,PUT a.example/b\nask: GET a.example\ndeny: PUT a.example",
       "ask: a.example/b\ndeny: a.example", "allow: git:a.example/b\ndeny: a.example",
       "allow: git:a.example/b/c\ndeny: git:a.example/b/*",
       "allow: git:a.example/b push=x/**\ndeny: git:a.example/b push=*",
       "allow: mcp:a.example/m tools=a,rm_x\nask: mcp:a.example/m tools=rm_*",
       "allow: mcp:stdio/a tools=b\ndeny: mcp:stdio",
       "allow: POST a.example/m\ndeny: mcp:a.example/m"});
  expect_silence(
      {"allow: '**.a.example'\ndeny: '*.a.example'", "allow: a.example/**/x\ndeny: a.example/*/x",
       "allow: a.example/*\ndeny: a.example/x*", "allow: a.example/x\nask: a.example:8443",
       "allow: a.example/b\nask: GET a.example",
       "allow: a.example\ndeny: {host: a.example, query: {a: b}}",
       "allow: git:a.example/b push=x/**\ndeny: git:a.example/b push=x/*",
       "allow: git:a.example/*\ndeny: git:a.example/b",
       "allow: mcp:a.example/m tools=*\ndeny: mcp:a.example/m tools=rm",
       "allow: [preset: github]\ndeny: github.com"});
}

TEST(Lint, FindsADeepRuleThatDoesLessThanItSeems) {
  expect_remark("restrict nothing",
                {"allow: [a.example, {host: a.example/b, query: {a: b}}]",
                 "allow: [{git: a.example/b, headers: {a: b}}, git: a.example/*]",
                 "allow: {mcp: a.example/m, tools: [r*, {name: read, arguments: {a: b}}]}"});
  expect_remark("allows no ", {"allow: graphql:a.example/g", "allow: mcp:stdio/a"});
  expect_remark("governs", {"allow: [POST a.example/m/x, 'mcp:a.example/m tools=a']",
                            "allow: [git: a.example/b, POST a.example/b.git/git-receive-pack]"});
  expect_silence({"allow: [GET a.example, {host: a.example/b, query: {a: b}}]",
                  "allow: [a.example, {host: a.example/b, query: {a: b}, rate: 1/min}]",
                  "allow: [a.example, 'mcp:a.example/m tools=a']",
                  "allow: mcp:a.example/m\nask: mcp:a.example/m tools=*"});
}

TEST(Lint, FindsAWildcardOverOtherPeoplesHosts) {
  expect_remark("which anyone can",
                {"allow: GET *.com", "allow: GET **.co.uk", "allow: GET *.github.io",
                 "allow: GET **.amazonaws.com", "allow: GET *.s3.eu-west-1.amazonaws.com",
                 "allow: GET **.googleapis.com", "allow: GET example.*",
                 "allow: 'git:*.github.io/a'", "allow: a.github.io\nbound: '*.github.io'"});
  expect_remark("every host", {"allow: GET **"});
  expect_silence({"allow: '**.example.com'", "allow: '*.acme.github.io'", "allow: '*.internal'",
                  "deny: '*.com'", "ask: '**'"});
}

TEST(Lint, FindsWriteAccessToAnyonesAccount) {
  expect_remark("anyone's account",
                {"allow: POST api.github.com", "allow: api.github.com/gists",
                 "allow: POST api.github.com\nbound: api.github.com\nforeign: allow",
                 "allow: POST api.github.com/repos/*/*/issues\nbound: api.github.com",
                 "allow: git:github.com/*/* push=main\nbound: github.com",
                 "allow: graphql:api.github.com/graphql mutations=*", "allow: api.openai.com",
                 "allow: PUT s3.eu-west-1.amazonaws.com", "allow: PUT *.s3.amazonaws.com",
                 "allow: storage.googleapis.com", "allow: pastebin.com", "allow: webhook.site"});
  expect_silence({"allow: GET api.github.com", "allow: POST api.github.com\nbound: api.github.com",
                  "allow: POST api.github.com/repos/acme/**", "allow: git:github.com/*/*",
                  "allow: git:github.com/acme/* push=*", "allow: PUT s3.amazonaws.com/ours/**",
                  "allow: POST github.com/*/*/git-upload-pack",
                  "allow: POST hooks.slack.com/services/T1/**",
                  "allow: pastebin.com\nask: POST,PUT,PATCH pastebin.com",
                  "allow: POST api.anthropic.com/v1/messages"});
}

TEST(Lint, FindsACredentialThatNoRuleLetsOut) {
  expect_remark("no rule lets KEY out",
                {"bound: a.example", "bound: a.example\nallow: [b.example, a.example:8443]",
                 "bound: POST a.example\nallow: GET a.example",
                 "bound: a.example/v1/**\nallow: a.example/v2/*",
                 "bound: a.example\nallow: '*.example'\ndeny: a.example"});
  expect_silence({"bound: a.example\nask: '*.example'", "bound: a.example\nmode: ask",
                  "bound: a.example/v1/**\nallow: a.example/*/b",
                  "bound: a.example\nallow: git:a.example/b"});
}

TEST(Lint, HasNothingToSayOfThePresets) {
  for (const std::string_view name : Preset::names())
    EXPECT_EQ(remarks_on(fmt::format("allow: [preset: {}]", name)), "");
}

}  // namespace
}  // namespace egret::policy
