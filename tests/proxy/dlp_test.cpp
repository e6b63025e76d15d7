#include <gmock/gmock.h>

#include <random>

#include "base/text.h"
#include "proxy/dlp/leak_filter.h"
#include "proxy/dlp/personal_data.h"
#include "proxy/dlp/secret_formats.h"

namespace egret::proxy {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

std::vector<std::string> described(std::string_view text, const Spans& spans) {
  std::vector<std::string> found;
  for (const Span& span : spans) {
    found.push_back(
        fmt::format("{} {}", span.kind, text.substr(span.begin, span.end - span.begin)));
  }
  return found;
}

std::vector<std::string> secrets_in(const std::string& text) {
  return described(text, find_secrets(text, true));
}
std::vector<std::string> data_in(const std::string& text) {
  return described(text, find_personal_data(text));
}

// Made-up text that looks drawn at random.
std::string noise(std::size_t size, std::string_view alphabet = "aB3dE5gH7jK9mN1pQr2") {
  std::string text;
  while (text.size() < size) text += alphabet[text.size() * 7 % alphabet.size()];
  return text;
}

std::string made_up_key() {
  return fmt::format("-----BEGIN EC {0} KEY-----\n{1}\n{1}\nab==\n", "PRIVATE", noise(64));
}

TEST(Secrets, ATokenIsFoundOnlyAsAWholeWordOfItsLength) {
  const std::string token = "gsk_" + noise(52);
  for (const std::string before : {"", "key=", "\\n", "%3D", "\\u0022"}) {
    EXPECT_THAT(secrets_in(before + token + "."), ElementsAre("groq_key " + token)) << before;
  }
  for (const std::string& text : {"a" + token, "-" + token, token + "a", token.substr(0, 55),
                                  "gsk_" + std::string(52, 'X')}) {
    EXPECT_THAT(secrets_in(text), IsEmpty()) << text;
  }
  EXPECT_THAT(secrets_in("sk-ant-put-your-own-key-here-before-running-this"), IsEmpty());
  EXPECT_GE(kinds_of_secret().size(), 31U);
}

TEST(Secrets, APrivateKeyNeedsMoreThanItsLabel) {
  const std::string key = made_up_key();
  EXPECT_THAT(secrets_in("a" + key + "-----END"), ElementsAre("private_key " + key));
  const std::string label = key.substr(0, key.find('\n'));
  EXPECT_THAT(secrets_in("if (line == \"" + label + "\") return parse_key(line);\n" +
                         std::string(300, ' ')),
              IsEmpty());
  EXPECT_THAT(secrets_in("-----BEGIN CERTIFICATE-----\n" + noise(64) + "\n"), IsEmpty());
}

TEST(PersonalData, CheckDigitsTellItFromOtherNumbers) {
  for (const auto& [kind, right, wrong] : std::vector<std::array<std::string, 3>>{
           {"card", "4539-5787-6362-1486", "4539-5787-6362-1487"},
           {"card", "378282246310005", "0.378282246310005"},
           {"iban", "DE89 3704 0044 0532 0130 00", "DE88 3704 0044 0532 0130 00"},
           {"iban", "GB82WEST12345698765432", "GB82WEST123456987654321"},
           {"us_ssn", "123-45-6789", "666-45-6789"},
           {"uk_nino", "AB 12 34 56 C", "GB 12 34 56 C"},
           {"es_dni", "12345678Z", "12345678A"},
           {"br_cpf", "111.444.777-35", "111.444.777-36"},
           {"email", "first.last+tag@mail.example.test", "package@1.2.30"},
           {"email", "someone%40example.test", "icon@2x.png"}}) {
    EXPECT_THAT(data_in("to: " + right + "."), ElementsAre(fmt::format("{} {}", kind, right)));
    EXPECT_THAT(data_in("to: " + wrong + "."), IsEmpty());
  }
}

class LeakStream : public testing::TestWithParam<policy::Action> {
 protected:
  // What is passed of `text` in pieces of these sizes, and then `<` if it is refused.
  std::string passed(std::string_view text, const std::function<std::size_t()>& size) {
    findings = {};
    Screening screening({finder, request, LeakFinder::Use::request}, findings, "body");
    const auto filter = screening.open();
    std::string out;
    for (bool last = false; !last;) {
      const std::string_view piece = text.substr(0, size());
      text.remove_prefix(piece.size());
      last = text.empty();
      const auto result = filter->pass(piece, last);
      if (!result) return out + "<";
      out += *result;
    }
    return out;
  }

  policy::Dlp dlp{.secrets = {GetParam()},
                  .pii = {GetParam()},
                  .key = std::make_shared<const Secret>("made up")};
  KnownValues values;
  PhantomIndex phantoms{{}};
  LeakFinder finder{dlp, values, phantoms};
  Request request;
  Findings findings;
};

TEST_P(LeakStream, HoweverItIsCutItIsFoundOnceAndNoneOfItSlipsThrough) {
  std::mt19937 random(6);  // NOLINT(cert-msc32-c,cert-msc51-cpp): the same cases every time.
  for (const std::string& leak :
       {"sk-ant-" + noise(90), made_up_key(), std::string("4539 5787 6362 1486")}) {
    const std::string before = noise(1500, "abc \n") + " ";
    const std::string after = leak.starts_with('-') ? "-----END" : " and " + noise(1500, "abc ");
    const std::string text = fmt::format("{}{}{}", before, leak, after);
    for (std::size_t round = 0; round <= leak.size() + 20; ++round) {
      std::size_t first = round <= leak.size() ? before.size() + round : 1;
      const std::string out = passed(
          text, [&] { return std::max<std::size_t>(1, std::exchange(first, random() % 200)); });
      ASSERT_EQ(findings.details.size(), 1U) << leak << round;
      if (GetParam() == policy::Action::deny) {
        ASSERT_TRUE(out.ends_with('<') && before.starts_with(out.substr(0, out.size() - 1))) << out;
      } else {
        const bool redacts = GetParam() == policy::Action::redact;
        ASSERT_EQ(out, fmt::format("{}{}{}", before, redacts ? std::string(leak.size(), '*') : leak,
                                   after));
      }
    }
  }
}

TEST_P(LeakStream, OneThatOverlapsAnotherIsFoundWhereverTheyAreCut) {
  const std::string text = "to: first@one.example.test+second@two.example.test ok";
  const bool denies = GetParam() == policy::Action::deny;
  for (std::size_t cut = text.find('+'); cut < text.rfind('@'); ++cut) {
    std::size_t first = cut;
    const std::string out = passed(text, [&] { return std::exchange(first, text.size()); });
    EXPECT_EQ(contains(out, "two.example"), GetParam() == policy::Action::flag) << out;
    EXPECT_EQ(findings.details.size(), denies ? 1U : 2U) << cut;
  }
}

INSTANTIATE_TEST_SUITE_P(Actions, LeakStream,
                         testing::Values(policy::Action::flag, policy::Action::redact,
                                         policy::Action::deny));

}  // namespace
}  // namespace egret::proxy
