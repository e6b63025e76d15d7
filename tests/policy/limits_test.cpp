#include "policy/limits.h"

#include "tests/policy/policies.h"

namespace egret::test {
namespace {

using policy::Measure;

std::pair<std::uint64_t, std::int64_t> cap_from(Measure measure, std::string_view text) {
  const auto limits =
      policy_from(fmt::format("limits: {{{}: '{}', prices: {{m: {{input: 1, output: 1}}}}}}",
                              name_of(measure), text))
          .limits;
  const policy::Cap& cap = limits.caps_on(measure).at(0);
  return {cap.amount, cap.period.count()};
}

TEST(Limits, AreReadAsPeopleWriteThem) {
  using testing::Pair;
  EXPECT_THAT(cap_from(Measure::requests, "500"), Pair(500, 0));
  EXPECT_THAT(cap_from(Measure::requests, "500/day"), Pair(500, 86400));
  EXPECT_THAT(cap_from(Measure::requests, "1,000 per Hour"), Pair(1000, 3600));
  EXPECT_THAT(cap_from(Measure::tokens, "1.5M / 10m"), Pair(1'500'000, 600));
  EXPECT_THAT(cap_from(Measure::upload, "1.5MiB"), Pair(3 << 19, 0));
  EXPECT_THAT(cap_from(Measure::upload, "0"), Pair(0, 0));
  EXPECT_THAT(cap_from(Measure::cost, "$0.25/week"), Pair(250'000'000, 604800));
}

TEST(Limits, RefuseWhatCouldBeMisread) {
  for (const char* line :
       {"max_requests: 0", "max_requests: -1", "max_requests: 1.5", "max_tokens: '1,5'",
        "max_requests: 1e30", "max_requests: 5/0s", "max_requests: 5/", "max_duration: 30",
        "max_duration: 1h/day", "max_pids: 7", "on_limit: warn", "prices: {m: {input: 1}}"}) {
    EXPECT_FALSE(try_policy(fmt::format("limits: {{{}}}", line))) << line;
  }
}

TEST(Limits, TheLongestNameThatMatchesSetsThePrice) {
  const auto limits = policy_from(
                          "limits: {prices: {'*': {input: 9, output: 1}, GPT-*: {input: 2, output: "
                          "8, cache_read: 1}}}")
                          .limits;
  const policy::Tokens tokens{
      .input = 1000, .cache_read = 1000, .cache_write = 1000, .output = 1000};
  EXPECT_EQ(limits.price_of("gpt-5")->cost_of(tokens), 13'000'000U);
  EXPECT_EQ(limits.price_of("other")->cost_of(tokens), 28'000'000U);
  EXPECT_EQ(limits.highest_price().cost_of(tokens), 35'000'000U);
}

TEST(Asking, DenyBeatsAskWhichBeatsAllow) {
  const auto policy = policy_from(R"(
allow: [a.example]
ask: [a.example/risky/**, b.example]
deny: [a.example/risky/never]
)");
  EXPECT_EQ(outcome(policy, "GET a.example/"), "allow");
  EXPECT_EQ(outcome(policy, "GET a.example/x/../RISKY/"), "ask_rule");
  EXPECT_EQ(outcome(policy, "GET http://b.example:81/"), "ask_rule");
  EXPECT_EQ(outcome(policy, "GET a.example/risky/never"), "deny_rule");
}

TEST(Asking, ModeAskSparesSpecialAddressesAndQuietDenials) {
  const auto policy = policy_from("{mode: ask, quiet: [noise.example]}");
  const auto verdict = [&policy](std::string_view url) {
    return policy.decide(must(policy::TypedRequest::parse("GET", url)).query()).verdict;
  };
  EXPECT_EQ(verdict("new.example"), policy::Verdict::ask);
  EXPECT_EQ(verdict("noise.example"), policy::Verdict::deny);
  EXPECT_EQ(verdict("10.0.0.1"), policy::Verdict::deny);
}

}  // namespace
}  // namespace egret::test
