#include <gmock/gmock.h>

#include "policy/deep/strict_json.h"
#include "tests/policy/rulings.h"

namespace egret::test {
namespace {

using testing::HasSubstr;

// Whether the conditions hold for a rule under `allow`, and for one under `deny`: `both`,
// `neither`, or `only deny` where servers could differ.
std::string holding(std::string_view conditions, const Sent& sent) {
  const std::string rule = fmt::format("[{{host: a.test, {}}}]", conditions);
  const std::string grant = verdict(policy_from("allow: " + rule), sent);
  const std::string denial = verdict(policy_from("allow: [a.test]\ndeny: " + rule), sent);
  if (grant == "body_unreadable" && denial == grant) return "unreadable";
  if (denial == "deny_rule") return grant == "allow" ? "both" : "only deny";
  return grant == "no_rule" && denial == "allow" ? "neither" : grant + " and " + denial;
}

std::string for_query(std::string_view conditions, std::string_view query) {
  return holding(fmt::format("query: {}", conditions), {fmt::format("GET a.test/?{}", query)});
}

std::string for_body(std::string_view conditions, std::string body) {
  return holding(fmt::format("body: {}", conditions), {"POST a.test/", std::move(body)});
}

TEST(Conditions, Query) {
  EXPECT_EQ(for_query("{state: [open, new*]}", "x=1&st%61te=ne%77er"), "both");
  EXPECT_EQ(for_query("{state: open}", "state=shut"), "neither");
  EXPECT_EQ(for_query("{state: open}", ""), "neither");
  EXPECT_EQ(for_query("{state: open, page: 1}", "state=open"), "neither");
  for (const char* unsure : {"state=open&state=shut", "State=open", "state=OPEN", "state[]=open",
                             "x=1;state=open", "state=open;x", "state=open&state[0]=shut"})
    EXPECT_EQ(for_query("{state: open}", unsure), "only deny") << unsure;
  EXPECT_EQ(for_query("{force: {present: false}}", "x=1"), "both");
  EXPECT_EQ(for_query("{force: {present: false}}", "force"), "neither");
  EXPECT_EQ(for_query("{force: {present: true}}", "force"), "both");
  EXPECT_EQ(for_query("{n: {max: 10, optional: true}}", ""), "both");
  EXPECT_EQ(for_query("{n: 5}", "n=05"), "only deny");
  EXPECT_EQ(for_query("{n: {max: 10}}", "n=1e2"), "neither");
  EXPECT_EQ(for_query("{n: {min: 10}}", "n=0x100"), "only deny");
}

TEST(Conditions, Headers) {
  const auto with = [](std::string name, std::string value) {
    return holding("headers: {X-Tenant: acme}", {"GET a.test/", "", {{name, value}}});
  };
  EXPECT_EQ(with("x-tenant", "acme"), "both");
  EXPECT_EQ(with("X-Tenant", "other"), "neither");
  EXPECT_EQ(with("X-Tenant", "other, acme"), "only deny");
  EXPECT_EQ(with("X_Tenant", "acme"), "only deny");
}

TEST(Conditions, Body) {
  EXPECT_EQ(for_body("{a.b: 5, c: true}", R"({"a":{"b":5.0},"c":true})"), "both");
  EXPECT_EQ(for_body(R"({'a\.b': x})", R"({"a.b":"x"})"), "both");
  EXPECT_EQ(for_body("{to.mail: '*@a.test'}", R"({"to":[{"mail":"x@a.test"}]})"), "both");
  EXPECT_EQ(for_body("{to.mail: '*@a.test'}", R"({"to":[{"mail":"x@a.test"},{}]})"), "only deny");
  EXPECT_EQ(for_body("{a: '*'}", R"({"a":{"$ne":1}})"), "only deny");
  EXPECT_EQ(for_body("{force_push: true}", R"({"forcePush":true})"), "unreadable");
  EXPECT_EQ(for_body("{id: 1}", R"({"id":1,"_id":2})"), "both");
  EXPECT_EQ(for_body("{a: '*'}", R"({"a":[]})"), "neither");
  EXPECT_EQ(for_body("{a: '*'}", ""), "neither");
  EXPECT_EQ(for_body("{a: {not: main}}", R"({"a":"dev"})"), "both");
  EXPECT_EQ(for_body("{a: {not: main}}", R"({"a":"MAIN"})"), "only deny");
}

TEST(Conditions, Folders) {
  const auto at = [](std::string_view path) {
    return for_body("{path: {under: /srv/docs}}", fmt::format(R"({{"path":"{}"}})", path));
  };
  EXPECT_EQ(at("/srv/docs/a/b"), "both");
  EXPECT_EQ(at("/srv//./docs"), "both");
  EXPECT_EQ(at("/srv/docs2"), "neither");
  for (const char* unsure : {"/srv/docs/../x", "/srv/docs/%2e%2e/x", "docs", "/srv/docs/..?x",
                             "/srv/docs/.. ", "/srv/docs/..\\\\x"})
    EXPECT_EQ(at(unsure), "only deny") << unsure;
}

TEST(Conditions, ABodyThatCannotBeReadIsDeniedWithTheCause) {
  const auto policy = policy_from("allow: [{host: a.test, body: {kind: x}}]");
  const auto cause = [&policy](std::string body, std::string_view name = "X",
                               std::string_view value = "") {
    Sent sent{"POST a.test/", std::move(body)};
    if (name == "Content-Type") sent.headers.clear();
    sent.headers.emplace_back(name, value);
    const policy::Ruling ruling = judged(policy, sent).ruling;
    return fmt::format("{}: {}", ruling.decision.reason, ruling.detail);
  };
  const std::string good = R"({"kind":"x"})";
  EXPECT_THAT(cause(R"({"kind":"x","o":{"k":1,"\u006b":2}})"), HasSubstr("duplicate keys"));
  EXPECT_THAT(cause(R"({"kind":"x","\u212aind":"y"})"), HasSubstr(R"(might take for "kind")"));
  EXPECT_THAT(cause(R"({"kind":"x","kind\ud800":"y"})"), HasSubstr(R"(might take for "kind")"));
  EXPECT_THAT(cause(good + "x"),
              HasSubstr("body_unreadable: a rule must read it, but its JSON is"));
  EXPECT_THAT(cause(std::string(300, '[')), HasSubstr("nested"));
  EXPECT_THAT(cause(good, "Content-Encoding", "lzma"), HasSubstr("Content-Encoding is unknown"));
  EXPECT_THAT(cause(good, "Content-Encoding", "gzip"), HasSubstr("body_unreadable"));
  EXPECT_THAT(cause(good, "Content-Type", "text/plain"), HasSubstr("not JSON"));
  EXPECT_THAT(cause(good, "Content-Type", "application/json; charset=utf-7"), HasSubstr("UTF-8"));
  std::string many = "[0";
  for (std::size_t i = 0; i < policy::max_json_values; ++i) many += ",0";
  EXPECT_THAT(cause(many + "]"), HasSubstr("more than 1000000 values"));
}

TEST(Conditions, AnotherRuleMayAllowWhatOneCannotRead) {
  const auto policy = policy_from("allow: [{host: a.test, body: {kind: x}}, a.test/upload]");
  EXPECT_EQ(verdict(policy, {"POST a.test/upload", "no JSON"}), "allow");
  const Judged other = judged(policy, {"POST a.test/other", R"({"kind":"y"})"});
  EXPECT_THAT(other.ruling.detail, HasSubstr(R"x(a condition of "a.test (testing body.kind)")x"));
  EXPECT_EQ(other.suggestion, "");
}

}  // namespace
}  // namespace egret::test
