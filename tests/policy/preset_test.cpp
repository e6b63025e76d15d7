#include "policy/preset.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/text.h"
#include "policy/mirror.h"
#include "tests/policy/rulings.h"

namespace egret::policy {
namespace {

using test::error_of;
using test::must;
using test::outcome;
using testing::HasSubstr;

Policy with_preset(std::string_view name, std::initializer_list<std::string_view> urls = {},
                   bool replace_public = true) {
  Policy policy = test::policy_from(fmt::format("allow: [preset: {}]", name));
  std::vector<Mirror> mirrors;
  for (const auto url : urls) mirrors.push_back(must(Mirror::parse(url)));
  must(add_mirrors(policy, policy.presets.front(), mirrors, replace_public && !mirrors.empty()));
  return policy;
}

void expect_requests(const Policy& policy, std::initializer_list<std::string_view> allowed,
                     std::initializer_list<std::string_view> denied) {
  for (const auto request : allowed) EXPECT_EQ(outcome(policy, request), "allow") << request;
  for (const auto request : denied) EXPECT_EQ(outcome(policy, request), "no_rule") << request;
}

TEST(Preset, ModelsAnswerButKeepNoFiles) {
  expect_requests(with_preset("anthropic"),
                  {"POST api.anthropic.com/v1/messages?beta=true",
                   "POST api.anthropic.com/v1/messages/count_tokens"},
                  {"POST api.anthropic.com/v1/files", "POST api.anthropic.com/v1/messages/batches",
                   "POST api.anthropic.com/v1/messages/../files"});
  expect_requests(with_preset("openai"),
                  {"WEBSOCKET api.openai.com/v1/responses", "POST api.openai.com/v1/responses",
                   "POST api.openai.com/v1/chat/completions", "GET api.openai.com/v1/models"},
                  {"POST api.openai.com/v1/files", "DELETE api.openai.com/v1/models/ft:a"});
  expect_requests(
      with_preset("google-ai"),
      {"POST generativelanguage.googleapis.com/v1beta/models/g-2.5:streamGenerateContent?alt=sse",
       "POST generativelanguage.googleapis.com/v1/models/g:countTokens"},
      {"POST generativelanguage.googleapis.com/upload/v1beta/files",
       "POST generativelanguage.googleapis.com/v1beta/models/g:batchGenerateContent"});
  expect_requests(with_preset("mistral"), {"POST api.mistral.ai/v1/fim/completions"},
                  {"POST api.mistral.ai/v1/files"});
}

TEST(Preset, HuggingFaceDownloadsButHandsOutNoUploadToken) {
  expect_requests(
      with_preset("huggingface"),
      {"HEAD huggingface.co/acme/m/resolve/main/config.json",
       "GET huggingface.co/datasets/acme/d/resolve/refs%2Fpr%2F1/a/b.parquet",
       "GET huggingface.co/api/models/acme/m/xet-read-token/0a1b",
       "GET cas-bridge.xethub.hf.co/xet-bridge-us/a/b", "GET us.aws.cdn.hf.co/a"},
      {"GET huggingface.co/api/models/acme/m/xet-write-token/main",
       "POST huggingface.co/api/models/acme/m/commit/main", "POST huggingface.co/api/repos/create",
       "POST cas-server.xethub.hf.co/v1/shards"});
}

TEST(Preset, SourceHostsCloneButNeverPush) {
  for (const auto& [name, host] :
       {std::pair("github", "github.com"), std::pair("gitlab", "gitlab.com"),
        std::pair("bitbucket", "bitbucket.org")}) {
    const std::string repository = fmt::format("{}/acme/app.git", host);
    expect_requests(with_preset(name),
                    {"GET " + repository + "/info/refs?service=git-upload-pack",
                     "POST " + repository + "/git-upload-pack"},
                    {"POST " + repository + "/git-receive-pack",
                     "POST " + repository + "/git-upload-pack/../git-receive-pack",
                     "POST " + repository + "/info/lfs/objects/batch"});
  }
  expect_requests(with_preset("github"),
                  {"GET github.com/acme/app/releases/latest/download/a.tgz",
                   "GET release-assets.githubusercontent.com/a/b", "GET api.github.com/repos/a/b"},
                  {"PUT api.github.com/graphql", "POST api.github.com/gists",
                   "PUT api.github.com/repos/a/b/contents/c"});
  expect_requests(with_preset("gitlab"),
                  {"POST gitlab.com/acme/team/app.git/git-upload-pack",
                   "GET gitlab.com/api/v4/projects/acme%2Fapp/repository/files/a%2Fb/raw"},
                  {"POST gitlab.com/api/v4/projects/1/repository/files/git-upload-pack",
                   "GET gitlab.com/api/v4/projects/1/variables"});
}

TEST(Preset, GitHubTakesQueriesAndLeavesMutationsToOtherRules) {
  const auto reason_for = [](std::string_view rules, std::string_view document) {
    const Policy policy = test::policy_from(fmt::format("allow: [preset: github, {}]", rules));
    return test::verdict(
        policy, {"POST api.github.com/graphql", fmt::format(R"({{"query":"{}"}})", document)});
  };
  EXPECT_EQ(reason_for("", "{viewer}"), "allow");
  EXPECT_EQ(reason_for("", "mutation{addStar}"), "no_rule");
  EXPECT_EQ(reason_for("", "{viewer"), "body_unreadable");
  EXPECT_EQ(reason_for("POST api.github.com/graphql", "mutation{addStar}"), "allow");
  EXPECT_EQ(reason_for("POST api.github.com/graphql", "{viewer"), "allow");

  const auto* own = "api.github.com, {graphql: api.github.com/graphql, mutations: [createIssue]}";
  EXPECT_EQ(reason_for(own, "query A{viewer} mutation B{createIssue}"), "allow");
  EXPECT_EQ(reason_for(own, "mutation{addStar}"), "no_rule");
}

TEST(Preset, NoPackagePresetCanWrite) {
  for (const auto name : Preset::names()) {
    if (!must(Preset::named(name)).takes_mirrors()) continue;
    const Policy policy = with_preset(name, {"https://mirror.example.test/r"}, false);
    expect_requests(policy, {"HEAD mirror.example.test/r/@a%2fb/-/b-1.tgz"},
                    {"GET mirror.example.test/other/a", "GET mirror.example.test/r/../other/a",
                     "PUT mirror.example.test/r/a", "POST mirror.example.test/r/"});
    for (const Rule& rule : policy.allow.rules()) {
      const std::string& path = rule.path().text();
      const bool query = path.ends_with("/git-upload-pack") || contains(path, "/v1/security/");
      EXPECT_EQ(rule.methods().text(), query ? "POST" : "GET") << rule.text();
      EXPECT_EQ(rule.preset(), name);
    }
  }
}

TEST(Preset, SomeHaveNoHostOfTheirOwn) {
  for (const auto* name : {"npm", "apt", "conda"}) {
    EXPECT_TRUE(with_preset(name).allow.rules().empty()) << name;
  }
}

TEST(Preset, AMirrorReplacesThePublicRegistryUnlessItIsThatRegistry) {
  const Rule rule = must(Preset::named("pypi")).public_rules.front();
  const std::string index = fmt::format("https://{}", rule.host().text());
  const std::string request = "GET " + index + "/simple/pad/";
  EXPECT_EQ(outcome(with_preset("pypi"), request), "allow");
  EXPECT_EQ(outcome(with_preset("pypi", {"https://mirror.example.test"}), request), "no_rule");

  const Policy named = with_preset("pypi", {index});
  EXPECT_EQ(named.allow.rules().size(), with_preset("pypi").allow.rules().size());
  EXPECT_TRUE(named.upstream.mirrors.empty());
}

TEST(Preset, OnlyAConfiguredMirrorMayBePrivate) {
  Policy policy = with_preset("go", {"http://10.1.2.3:8081/go"});
  must(policy.allow_typed("http://10.1.2.3:8082"));
  EXPECT_EQ(outcome(policy, "GET http://10.1.2.3:8081/go/a"), "allow");
  EXPECT_EQ(outcome(policy, "GET http://10.1.2.3:8082/go/a"), "private_address");

  Mirror by_default = must(Mirror::parse("https://10.1.2.4"));
  by_default.configured = false;
  must(add_mirrors(policy, policy.presets.front(), {&by_default, 1}, true));
  EXPECT_EQ(outcome(policy, "GET 10.1.2.4/a"), "private_address");
}

TEST(Preset, DenyNarrowsIt) {
  const Policy policy = test::policy_from("allow: [preset:github]\ndeny: [github.com/acme/**]");
  EXPECT_EQ(outcome(policy, "GET github.com/acme/app/info/refs"), "deny_rule");
  EXPECT_EQ(outcome(policy, "GET github.com/other/app/info/refs"), "allow");
}

TEST(Preset, MistakesAreExplained) {
  for (const auto& [text, message] : std::initializer_list<std::pair<const char*, const char*>>{
           {"allow: [preset: opnai]", R"(1:9: unknown preset "opnai"; did you mean "openai"?)"},
           {"allow: [preset: everything]", "choose from anthropic, apt, "},
           {"allow:\n- preset:", "write one name for each preset"},
           {"allow:\n- preset: [npm, go]", "write one name for each preset"},
           {"allow:\n- presets: npm", R"(did you mean "preset"?)"},
           {"allow:\n- {preset: npm, methods: [PUT]}", "a preset takes no other key"},
           {"deny: [preset:npm]", "a preset goes in `allow`"},
       }) {
    EXPECT_THAT(error_of(test::try_policy(text)), HasSubstr(message));
  }
}

TEST(Mirror, AUrlLosesItsCredentials) {
  for (const auto* url :
       {"https://me:p@ss@Mirror.Example.test/a/", "HTTPS://token@mirror.example.test:443/a",
        "https://me:p#?@mirror.example.test/a?token=1", "https://me:${P}@mirror.example.test/a"}) {
    const Mirror mirror = must(Mirror::parse(url));
    EXPECT_EQ(mirror.url(), "https://mirror.example.test/a") << url;
    EXPECT_TRUE(mirror.had_credentials);
  }
}

TEST(Mirror, ABadUrlIsRefusedAndNotRepeated) {
  for (const auto* url : {"hunter2.example.test", "https://me:hunter2/x@mirror.example.test",
                          "https://hun/hunter2@mirror.example.test", "https://*.hunter2.test",
                          "https://a.test/hunter2/*", "https://a.test/hunter2/../b",
                          "https://a.test/${hunter2}", "https://localhost/hunter2"}) {
    const auto mirror = Mirror::parse(url);
    ASSERT_FALSE(mirror) << url;
    EXPECT_FALSE(contains(mirror.error().message, "hunter2")) << url;
  }
}

}  // namespace
}  // namespace egret::policy
