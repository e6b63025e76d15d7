#include "vault/token.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <random>

#include "base/encoding.h"
#include "base/text.h"
#include "tests/support/results.h"

namespace egret::vault {
namespace {

using test::must;

// Random tokens and requests from a small world, in which they often meet.
class TokenProperty : public testing::TestWithParam<unsigned> {
 protected:
  std::string pick(std::initializer_list<const char*> choices) {
    return std::data(choices)[random() % choices.size()];
  }
  Moment any_moment() { return Moment(std::chrono::seconds(random() % 100)); }

  Narrowing any_narrowing() {
    Narrowing narrowing;
    for (auto count = random() % 4; count > 0; --count) {
      narrowing.rules.push_back(pick({"", "", "GET ", "GET,POST "}) +
                                pick({"a.test", "*.a.test", "**.test", "**.test"}) +
                                pick({"", "", "/x/**", "/*/y", "/x/y"}));
    }
    if (random() % 3 == 0) narrowing.expires = any_moment() + std::chrono::seconds(40);
    if (random() % 4 == 0) narrowing.not_before = any_moment() - std::chrono::seconds(40);
    return narrowing;
  }

  // As the gateway judges it: from its text.
  bool allows(const std::string& text, const policy::Query& query, Moment now) const {
    const auto token = Token::parse(text);
    if (!token || !token->lineage(key)) return false;
    const auto scope = token->scope();
    return scope && scope->not_before <= now && now < scope->expires && scope->allows(query);
  }

  std::mt19937 random{GetParam()};
  const Secret key{"a made-up root key"};
};

TEST_P(TokenProperty, AnAttenuatedTokenNeverAllowsMoreThanItsParent) {
  int allowed = 0;
  int narrowed = 0;
  for (int family = 0; family < 20; ++family) {
    std::string parent = Token::mint(key, "KEY", "coder").text();
    for (int depth = 0; depth < 4; ++depth) {
      const std::string child = must(must(Token::parse(parent)).narrowed(any_narrowing())).text();
      for (int request = 0; request < 15; ++request) {
        const auto place =
            must(Destination::parse(Scheme::https, pick({"a.test", "b.a.test", "c.test"})));
        const std::string method = pick({"GET", "HEAD", "POST", "DELETE"});
        const std::string path = pick({"/", "/x/y", "/x/z", "/w/y", "/x/../w", "/x/%2e%2e/w"});
        const Moment now = any_moment();
        const bool by_child = allows(child, {method, place, path}, now);
        const bool by_parent = allows(parent, {method, place, path}, now);
        ASSERT_TRUE(by_parent || !by_child) << child << " " << method << " " << path;
        allowed += by_child ? 1 : 0;
        narrowed += by_parent && !by_child ? 1 : 0;
      }
      parent = child;
    }
  }
  EXPECT_GT(allowed, 50);
  EXPECT_GT(narrowed, 50);
}

TEST_P(TokenProperty, NoChangeToATokenLeavesItGenuine) {
  Token token = must(Token::mint(key, "KEY", "coder").narrowed({{"GET a.test"}, {}, any_moment()}));
  token = must(token.narrowed(any_narrowing()));
  const std::string text = token.text();
  const auto is_genuine = [this](const std::string& other) {
    const auto parsed = Token::parse(other);
    return parsed && parsed->lineage(key);
  };
  ASSERT_TRUE(is_genuine(text));
  for (std::size_t at = 0; at < text.size(); ++at) {
    std::string changed = text;
    while (changed == text) changed[at] = static_cast<char>('0' + random() % 75);
    EXPECT_FALSE(is_genuine(changed)) << changed;
    EXPECT_FALSE(is_genuine(text.substr(0, at)));
  }

  const std::string bytes = from_base64url(text.substr(Token::prefix.size())).value();
  const std::string_view signature = std::string_view(bytes).substr(bytes.size() - 32);
  const auto lines = split(std::string_view(bytes).substr(0, bytes.size() - 32), '\n');
  const auto rebuilt = [&](const std::vector<std::string_view>& kept) {
    return std::string(Token::prefix) +
           to_base64url(fmt::format("{}{}", fmt::join(kept, "\n"), signature));
  };
  ASSERT_EQ(rebuilt(lines), text);
  for (std::ptrdiff_t i = 1; i < std::ssize(lines); ++i) {
    auto fewer = lines;
    fewer.erase(fewer.begin() + i);
    EXPECT_FALSE(is_genuine(rebuilt(fewer)));
  }
}

INSTANTIATE_TEST_SUITE_P(Seeds, TokenProperty, testing::Values(1, 2, 3));

TEST(Token, ItsLineageHoldsItsForebearsAndNoSibling) {
  const Secret key("a made-up root key");
  const Token root = Token::mint(key, "KEY", "");
  const Token parent = must(root.narrowed({{"a.test"}}));
  const Token child = must(parent.narrowed({{"GET a.test"}}));
  EXPECT_THAT(child.lineage(key).value(),
              testing::ElementsAre(root.fingerprint(), parent.fingerprint(), child.fingerprint()));
  EXPECT_NE(Token::mint(key, "KEY", "").fingerprint(), root.fingerprint());
  EXPECT_FALSE(child.lineage(Secret("another key")));
}

// Tokens that users hold must stay good. This one was worked out from the format's description.
TEST(Token, TheFormatIsFixed) {
  const Token token =
      must(Token::parse("egt1_"
                        "a2V5CTAxMjM0NTY3ODlhYmNkZWYJS0VZCWNvZGVyCmFsbG93CUdFVCBhLnRlc3QKZXhwaXJlcw"
                        "kyMDAwMDAwMDAwiCbv15-TXeEGabLnVn1YnWuONUVQG0Kd7pFyA-0sFHQ"));
  EXPECT_TRUE(token.lineage(Secret("a made-up root key")));
  EXPECT_EQ(token.identity().credential, "KEY");
  EXPECT_EQ(must(token.scope()).expires, Moment(std::chrono::seconds(2000000000)));
}

}  // namespace
}  // namespace egret::vault
