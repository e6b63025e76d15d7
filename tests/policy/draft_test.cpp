#include "policy/draft/draft.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "base/text.h"
#include "policy/draft/ids.h"
#include "policy/draft/routes.h"
#include "tests/policy/policies.h"

namespace egret::policy {
namespace {

using namespace test;
using testing::ElementsAre;
using testing::IsEmpty;

// `METHOD HOST/PATH ACT...`, with the path just as it is.
WantedCall wanted_as(std::string_view text) {
  const auto words = split(text, ' ');
  const auto slash = words.at(1).find('/');
  WantedCall wanted{{std::string(words[0]),
                     must(Destination::parse(Scheme::https, words[1].substr(0, slash))),
                     std::string(words[1].substr(slash))}};
  for (const auto act : std::span(words).subspan(2))
    wanted.call.acts.push_back(Act::parse(act).value());
  return wanted;
}

Draft draft_from(const std::vector<WantedCall>& calls) {
  static const auto offers = [] {
    std::vector<Policy> all;
    for (const char* name : {"anthropic", "github"})
      must(all.emplace_back().allow_typed(fmt::format("preset:{}", name)));
    return all;
  }();
  const auto source = [&calls](const WantedSink& sink) {
    for (const WantedCall& call : calls) sink(call);
    return Status();
  };
  return must(Draft::of(source, offers));
}

// Each on one line, after a `!` if it is for review.
std::vector<std::string> drafted(const std::vector<std::string>& texts) {
  std::vector<WantedCall> calls;
  calls.reserve(texts.size());
  for (const auto& text : texts) calls.push_back(wanted_as(text));
  std::vector<std::string> rules;
  for (const DraftItem& item : draft_from(calls).items)
    rules.push_back(fmt::format("{}{}", item.needs_review ? "!" : "", fmt::join(item.lines, "; ")));
  return rules;
}

// `count` texts, with another word for the `{}` in each.
std::vector<std::string> with_words(std::string_view form, std::size_t count) {
  std::vector<std::string> texts;
  texts.reserve(count);
  for (std::size_t i = 0; i < count; ++i)
    texts.push_back(fmt::format(fmt::runtime(form), fmt::format("w{}", i)));
  return texts;
}

TEST(Drafting, TellsIdsFromWords) {
  EXPECT_EQ(without_ids("/1/2026-01-15/3f9c21a/550e8400-e29b-41d4-a716-446655440000/v1.2.3"),
            "/*/*/*/*/*");
  EXPECT_EQ(without_ids("/msg_01XFDUDYJgAACzvnptvVoYEL/12.json/pad-1.0.0-rc.1.tgz/7:cancel"),
            "/*/*.json/pad-*.tgz/*:cancel");
  constexpr std::string_view words = "/v1/v1beta/oauth2/s3/defaced/internationalization/a.b/2fa";
  EXPECT_EQ(without_ids(words), words);
}

TEST(Drafting, MergesReadsAndNeverWrites) {
  EXPECT_THAT(
      drafted({"GET a.example/items/1", "HEAD a.example/items/2", "GET a.example/items/new",
               "PUT a.example/items/1", "DELETE a.example/items/2", "GET a.example/"}),
      ElementsAre("GET a.example/", "GET a.example/items/*", "!PUT,DELETE a.example/items/*"));
  EXPECT_THAT(drafted(with_words("GET a.example/docs/{}.html", 4)),
              ElementsAre("GET a.example/docs/*.html"));
  EXPECT_THAT(drafted(with_words("GET a.example/docs/{}/a", 7)),
              ElementsAre("GET a.example/docs/**"));
  EXPECT_THAT(drafted(with_words("GET a.example/docs/{}/a", 8)),
              ElementsAre("GET a.example/docs/*/a"));
  EXPECT_EQ(drafted(with_words("POST a.example/do/{}", 20)).size(), 20);
}

TEST(Drafting, NeverWidensOverAnAccountOrAHost) {
  for (const char* form :
       {"GET api.github.com/repos/{}/app", "GET api.github.com/repos/acme/{}/issues",
        "GET raw.githubusercontent.com/{}/app/main/a", "GET github.com/{}.png",
        "GET storage.googleapis.com/download/storage/v1/b/{}/o", "GET a.example/{}/x",
        "GET a.example/v1/orgs/{}", "GET a.example/v1/%6Frgs/{}/x", "GET a.example/npm/@{}/pad",
        "GET {}.s3.amazonaws.com/a", "GET a.example/v1/accounts/123{0:.0}/users/{0}"}) {
    const auto rules = drafted(with_words(form, 30));
    EXPECT_EQ(rules.size(), 30) << form;
    EXPECT_THAT(rules, testing::Each(testing::Not(testing::HasSubstr("*")))) << form;
  }
  EXPECT_THAT(drafted({"GET a.example/users/12", "POST a.example/users/12"}),
              ElementsAre("GET a.example/users/*", "!POST a.example/users/12"));
}

TEST(Drafting, NamesActsAndSetsWritesApart) {
  EXPECT_THAT(
      drafted({"GET github.com/a/b.git/info/refs", "POST github.com/a/b.git/git-upload-pack",
               "POST github.com/a/b.git/git-receive-pack push:refs/heads/x delete:refs/tags/t",
               "POST api.anthropic.com/v1/messages model:m provider_tool:web_search",
               "POST api.anthropic.com/v1/messages/count_tokens",
               "POST llm.example/v1/chat/completions model:n", "POST a.example/mcp mcp:initialize",
               "GET a.example/mcp", "POST a.example/mcp tool:t",
               "POST a.example/graphql query:q mutation:m"}),
      ElementsAre(
          "preset: anthropic; models: [m]", "!preset: anthropic; provider_tools: [web_search]",
          "!host: llm.example; methods: [POST]; paths: [/v1/chat/completions]; models: [n]",
          "git: github.com/a/b", "!git: github.com/a/b; push: [x]; delete: [refs/tags/t]",
          "graphql: a.example/graphql; queries: [q]", "!graphql: a.example/graphql; mutations: [m]",
          "!mcp: a.example/mcp; tools: [t]"));
  EXPECT_THAT(drafted({"GET api.anthropic.com/v1/models"}),
              ElementsAre("GET api.anthropic.com/v1/models"));
}

TEST(Drafting, MakesNoWildcardOfWhatTheAgentChose) {
  EXPECT_THAT(
      drafted({"GET a.example/**", "GET a.example/a/*", "GET a.example/.git.git/info/refs"}),
      ElementsAre("GET a.example/%2A%2A", "GET a.example/.git.git/info/refs",
                  "GET a.example/a/%2A"));
  EXPECT_THAT(drafted({"POST stdio/x tool:t"}), ElementsAre("!mcp: https://stdio/x; tools: [t]"));
  EXPECT_THAT(
      drafted({"POST a.example/m tool:*", "POST a.example/m tool:a,b", "GET a.example/a/../b",
               "POST a.example/m tool:\x1b[2J",
               "POST a.example/v1/messages model:", "BREW a.example/a", "OPTIONS a.example/a%00"}),
      IsEmpty());
}

TEST(Drafting, ReportsWhatItDoesNotCover) {
  const Draft draft =
      draft_from({wanted_as("POST a.example/r/git-receive-pack"),
                  wanted_as("POST a.example/m tool:t"), wanted_as("GET a.example/m/x")});
  EXPECT_EQ(draft.covered, 1);
  EXPECT_THAT(draft.gaps, ElementsAre(testing::Pair(Draft::Gap::unread, 1),
                                      testing::Pair(Draft::Gap::unspeakable, 1)));
}

TEST(Drafting, StaysSmallWhenItMustCondenseOnTheWay) {
  Routes routes;
  for (std::size_t i = 0; i < Routes::max_shapes + 10; ++i)
    ASSERT_TRUE(routes.add("a.example", "GET",
                           {{"a", ShapeSegment::Kind::kept}, {fmt::format("w{}", i)}}, {1}));
  std::size_t dropped = 0;
  const auto items = routes.take_items(10, dropped);
  ASSERT_EQ(items.size(), 1);
  EXPECT_EQ(items.front().support.calls, Routes::max_shapes + 10);
}

WantedCall random_call(std::mt19937& random, bool is_hostile) {
  const auto pick = [&random](std::initializer_list<std::string_view> all) {
    return std::string(*(all.begin() + random() % all.size()));
  };
  std::string path;
  for (auto left = 1 + random() % 4; left > 0; --left) {
    path +=
        "/" + (random() % 3 == 0 ? fmt::format("w{}", random() % 12)
               : is_hostile ? pick({"a",   "*",   "**",       "%2A",  "..",  "%2e", "",  "a%2Fb",
                                    ";x",  "{x}", "#",        "a:",   "\"",  "\\",  "[", "&a",
                                    "%00", "%0A", "\xc3\xa9", ".git", "%25", "mcp"})
                            : pick({"a", "b", "12", "v1.2", "users", "repos", "@s", "a%20b",
                                    "a%2Fb", "x.tgz", "p-1.0.tgz", "3f9c21aa07", "*", "a,b"}));
  }
  const std::string host = pick({"a.example", "api.github.com", "b.example:8443", "intranet"});
  const std::string name = is_hostile ? pick({"a", "*", "a,b", "#", "null", "~", "]", "\"", "\\",
                                              "-", "\xe2\x80\xa8", "\xf0\x9f\x98\x80", "a:", "\n"})
                                      : pick({"a", "b", "c.d", "true", "1"});
  const std::string place = host + (is_hostile ? path : "");
  switch (random() % 12) {
    case 0: return wanted_as(fmt::format("POST {}/mcp tool:{}", place, name));
    case 1: return wanted_as(fmt::format("POST {}/v1/messages model:{}", place, name));
    case 2:
      return wanted_as(fmt::format("POST {}{}/git-receive-pack push:refs/heads/f/{}", host,
                                   is_hostile ? path : "/o/r", name));
    case 3: return wanted_as(fmt::format("GET {}{}/info/refs", host, path));
    case 4: return wanted_as(fmt::format("POST {}/graphql mutation:{}", place, name));
    default:
      return wanted_as(pick({"GET ", "GET ", "GET ", "HEAD ", "POST ", "WEBSOCKET "}) + host +
                       path);
  }
}

TEST(Drafting, ADraftAllowsEveryCallThatItWasMadeFrom) {
  for (unsigned seed = 0; seed < 24; ++seed) {
    std::mt19937 random(seed);
    const bool is_hostile = seed % 2 == 1;
    std::vector<WantedCall> calls(1 + random() % 300);
    for (WantedCall& call : calls) call = random_call(random, is_hostile);
    const Draft draft = draft_from(calls);
    const std::string text = draft.yaml();
    const Policy policy = policy_from(text);
    const auto allowed =
        static_cast<std::size_t>(std::ranges::count_if(calls, [&policy](const WantedCall& each) {
          return judge_again(policy, each.call).decision.allowed();
        }));
    ASSERT_GE(allowed, is_hostile ? draft.covered : calls.size()) << "seed " << seed << "\n"
                                                                  << text;
    EXPECT_TRUE(
        std::ranges::all_of(text, [](char c) { return c == '\n' || (c >= ' ' && c <= '~'); }));
    for (const char* other :
         {"GET other.example/a", "DELETE a.example/a", "GET a.example/stranger/a",
          "GET api.github.com/repos/stranger/app", "GET a.example/stranger/info/refs",
          "POST a.example/mcp tool:stranger",
          "POST a.example/o/r/git-receive-pack push:refs/heads/main"}) {
      EXPECT_TRUE(judge_again(policy, wanted_as(other).call).decision.denied())
          << "seed " << seed << ": " << other;
    }
  }
}

}  // namespace
}  // namespace egret::policy
