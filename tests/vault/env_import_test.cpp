#include "vault/env_import.h"

#include <gmock/gmock.h>

#include "tests/support/results.h"

namespace egret::vault {
namespace {

using test::error_of;
using test::must;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

TEST(EnvImport, ReadsValuesAsPeopleWriteThem) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"A=plain", "plain"},
      {"\xEF\xBB\xBF# note\r\n\r\n  export A = spaced out  # why\r\n", "spaced out"},
      {"A=with#hash=and==", "with#hash=and=="},
      {"A=pa$$word$1", "pa$$word$1"},
      {R"(A="say \"hi\" \\ \$ \d # kept" # dropped)", R"(say "hi" \ $ \d # kept)"},
      {R"(A='${kept} \n "as is"')", R"(${kept} \n "as is")"},
      {"A=`it's \"both\"`", "it's \"both\""},
      {"A=first\rA=second", "second"},
      {"A=\"-----BEGIN KEY-----\r\nabc\r\n-----END KEY-----\"",
       "-----BEGIN KEY-----\nabc\n-----END KEY-----"},
      {R"(A="-----BEGIN KEY-----\nabc\n")", "-----BEGIN KEY-----\nabc"},
      {"A='{\n  \"a\": 1\n}'", "{\n  \"a\": 1\n}"},
      {std::string("\xFF\xFE"
                   "A\0=\0x\0",
                   8),
       "x"}};
  for (const auto& [file, value] : cases) {
    const EnvImport found = must(parse_env_file(file));
    ASSERT_EQ(found.values.size(), 1U) << file;
    EXPECT_EQ(found.values.at("A").reveal(), value);
  }
}

TEST(EnvImport, SaysWhatItSkipsByLine) {
  const EnvImport found =
      must(parse_env_file("A=hunter2\nA=\nB=\"two\nlines\"\nC=${A}hunter2\nD=$OTHER\nE=\"$(op "
                          "read)\"\nmy.key=hunter2\nF\n"));
  EXPECT_TRUE(found.values.empty());
  EXPECT_THAT(found.skipped, ElementsAre("2: A is empty", StartsWith("3: B has more than one line"),
                                         StartsWith("5: C refers"), StartsWith("6: D refers"),
                                         StartsWith("7: E refers"), StartsWith("8: a name has"),
                                         "9: a name with no value"));
  EXPECT_THAT(found.skipped, testing::Each(testing::Not(HasSubstr("hunter2"))));
}

TEST(EnvImport, ALineThatMakesNoSenseSpoilsTheWhole) {
  EXPECT_THAT(error_of(parse_env_file("A=1\nB='open\nC=2")),
              StartsWith("2: its quote is never closed"));
  EXPECT_THAT(error_of(parse_env_file("A=\"one\"two")), StartsWith("1: there is more"));
  EXPECT_THAT(error_of(parse_env_file("A=1\nB: 2")), StartsWith("2: this is not NAME=VALUE"));
}

}  // namespace
}  // namespace egret::vault
