#include "policy/rule.h"

#include <gmock/gmock.h>

#include "policy/advice.h"
#include "tests/policy/policies.h"

namespace egret::policy {
namespace {

using namespace test;
using testing::HasSubstr;
using testing::Not;
using Pairs = std::vector<std::pair<std::string, std::string>>;

TEST(Rule, EverySpellingHasOneCanonicalFormWhichReadsBack) {
  for (const auto& [typed, canonical] : Pairs{
           {" API.Example.COM. ", "api.example.com"},
           {"https://example.com/", "example.com"},
           {"HTTPS://example.com:443/**", "example.com"},
           {"post, get  example.com/a", "GET,POST example.com/a"},
           {"* example.com", "example.com"},
           {"http://example.com:80", "http://example.com"},
           {"http://example.com:443/a", "http://example.com:443/a"},
           {"example.com/", "example.com/"},
           {"https://example.com//", "example.com/"},
           {"http://example.com//", "http://example.com//"},
           {"*.B\u00DCcher.example", "*.xn--bcher-kva.example"},
           {"example.com/caf\u00E9/%2f", "example.com/caf%C3%A9/%2F"},
           {"2001:DB8::1", "[2001:db8::1]"},
           {"0xC0.0.2.1:8443", "192.0.2.1:8443"},
           {"get.", "https://get"},
           {"https://192.0.2.0/24", "https://192.0.2.0/24"},
       }) {
    EXPECT_EQ(must(Rule::parse(typed, Effect::grant)).text(), canonical);
    EXPECT_EQ(must(Rule::parse(canonical, Effect::grant)).text(), canonical);
  }
}

TEST(Rule, ADeniedStarIsEveryHostWithOrWithoutTheLastDot) {
  for (const char* typed : {"*/a", "*./a"}) {
    EXPECT_EQ(must(Rule::parse(typed, Effect::restrict)).text(), "**/a");
  }
}

TEST(Rule, AMistakeIsAnErrorWithItsFix) {
  for (const auto& [typed, fix] : Pairs{
           {"", "write one like"},
           {"GTE example.com", R"(did you mean "GET")"},
           {"FETCHALL example.com", "unknown method"},
           {"PUT", "a host must follow it"},
           {"DELTE", "a host must follow it"},
           {"true", "is not a rule"},
           {"all", "is not a rule"},
           {"443", "is not a rule"},
           {"192.0.2.0/24", "upstream.allow_cidrs"},
           {"-example.com", "put a space"},
           {"a.example - b.example", "run together"},
           {"a.example b.example", "one host"},
           {"a.example,b.example", "a rule for each"},
           {"/v1/**", "names no host"},
           {"api*.example.com", "whole label"},
           {".example.com", "**.example.com"},
           {"10.0.*.*", "cannot hold a wildcard"},
           {"example.com:0", "1 to 65535"},
           {"example.com:65536", "1 to 65535"},
           {"wss://example.com", "WEBSOCKET"},
           {"example.com/a?b=c", "query"},
           {"example.com?b=c", "query"},
           {"example.com/a**", "whole segments"},
           {"example.com/a/{id}", "write * for {name}"},
           {"example.com/a/%2e%2e/b", "cannot hold . or .."},
           {"example.com/%00", "control character"},
           {"example.com/" + std::string(max_rule_bytes, 'a'), "limited to 2048 bytes"},
       }) {
    for (const Effect effect : {Effect::grant, Effect::restrict}) {
      EXPECT_THAT(error_of(Rule::parse(typed, effect)), HasSubstr(fix)) << typed;
    }
  }
}

TEST(Rule, AnErrorNeverRepeatsAPassword) {
  for (const auto* typed : {"https://bob:made-up@example.com", "https://bob:made-up@a.example b"}) {
    const auto rule = Rule::parse(typed, Effect::grant);
    ASSERT_FALSE(rule);
    EXPECT_THAT(rule.error().message, Not(HasSubstr("made-up")));
  }
}

TEST(Rule, TheLongFormIsARuleForEachPath) {
  const Policy policy =
      policy_from("allow:\n  - host: https://A.example/\n    methods: post\n    paths: [/a, /b/*]");
  ASSERT_EQ(policy.allow.rules().size(), 2);
  EXPECT_EQ(policy.allow.rules()[0].text(), "POST a.example/a");
  EXPECT_EQ(policy.allow.rules()[1].text(), "POST a.example/b/*");
  EXPECT_EQ(policy.allow.rules()[1].position(), "egret.yaml:2:5");
}

TEST(Rule, AMistakeInAFileNamesItsPlace) {
  for (const auto& [text, message] : Pairs{
           {"allow: [PUT,DELETE a.example]", "1:9: \"PUT\" is a method"},
           {"allow: {host: a.example, methods: []}", "1:26: \"methods\" is empty"},
           {"allow:\n  host: a.example\n  paths:\n", "3:3: \"paths\" is empty"},
           {"allow: {host: a.example, paths: a}", "1:33: a path starts with /"},
           {"allow: {host: a.example/a, paths: /b}", "1:15: \"host\" has a path"},
           {"allow: {host: GET a.example}", "1:15: \"host\" takes no methods"},
           {"allow: {methods: GET}", "\"host\" is missing"},
           {"allow: [[a.example]]", "1:9: a rule cannot be a list"},
           {"deny:\n  - preset: x", "2:5: a preset goes in `allow`"},
           {"allow: {gti: a.example/b}", "unknown key \"gti\""},
       }) {
    EXPECT_THAT(error_of(try_policy(text)), HasSubstr(message)) << text;
  }
}

TEST(Advice, NamesAnAllowRuleThatDoesNothing) {
  const auto advice = [](std::string_view text) {
    const Policy policy = policy_from(text);
    return why_ineffective(policy, policy.allow.rules().at(0)).value_or("");
  };
  EXPECT_THAT(advice("allow: '*'"), HasSubstr(R"(write "**")"));
  EXPECT_THAT(advice("allow: localhost:8080"), HasSubstr("not a public address"));
  EXPECT_THAT(advice("allow: a.example/**/b\ndeny: '*.example'"), HasSubstr("egret.yaml:2:7 wins"));
  EXPECT_THAT(advice("allow: PUT a.example/a\ndeny: PUT a.example/*"), HasSubstr("wins"));
  EXPECT_EQ(advice("allow: a.example\ndeny: DELETE a.example"), "");
  EXPECT_EQ(advice("allow: GET,PUT a.example\ndeny: PUT a.example"), "");
  EXPECT_EQ(advice("allow: a.example/**/b\ndeny: a.example/*/b"), "");
  EXPECT_EQ(advice("allow: 10.0.0.1\nupstream: {allow_cidrs: 10.0.0.0/8}"), "");
}

}  // namespace
}  // namespace egret::policy
