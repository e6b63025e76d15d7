#include "policy/deep/graphql_parser.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace egret::policy::graphql {
namespace {

using testing::HasSubstr;
using Cases = std::initializer_list<std::pair<std::string_view, std::string_view>>;

// The acts, or the error.
std::string reading_of(std::string_view document) {
  const auto acts = acts_in_document(document);
  if (!acts) return acts.error().message;
  std::string text;
  for (const Act& act : *acts) text += (text.empty() ? "" : " ") + act.text();
  return text;
}

void expect_acts(Cases cases) {
  for (const auto& [document, acts] : cases) EXPECT_EQ(reading_of(document), acts) << document;
}

void expect_flaw(std::string_view flaw, std::initializer_list<std::string_view> documents) {
  for (const auto document : documents)
    EXPECT_THAT(reading_of(document), HasSubstr(flaw)) << document;
}

std::string repeated(std::string_view text, std::size_t times) {
  std::string all;
  while (times-- > 0) all += text;
  return all;
}

TEST(GraphqlParser, EachOperationGivesItsTopLevelFields) {
  expect_acts({
      {"{a{b}c}", "query:a query:c"},
      {"mutation M { a: b, a: c, b }", "mutation:b mutation:c"},
      {"subscription S{s} query Q{a} mutation Q{a} {b}",
       "query:a query:b mutation:a subscription:s"},
      {"query query{mutation fragment on}", "query:mutation query:fragment query:on"},
      {"{a @skip(if: true) b @include(if: $no)}", "query:a query:b"},
      {"query($a:[[T!]]! = [[{k:-1.5e+3}]] @d $b:U)@d(x:[] y:{}){a(x:$a y:null z:E)}", "query:a"},
      {R"("About" query("it" $a: T){a} """About""" fragment F on T{b})", "query:a"},
      {"\xEF\xBB\xBF,\t{\r a # b }\r\n}# \xC3\xA9", "query:a"},
  });
}

TEST(GraphqlParser, FragmentsAreSeenThrough) {
  expect_acts({
      {"{...{a ... on T @d{b{...{c}}}}}", "query:a query:b"},
      {"fragment G on M{b} mutation{...F @d} fragment F on M{x:a ...G}", "mutation:a mutation:b"},
      {"{a{...F}} fragment F on T{b} fragment Unused on M{c}", "query:a"},
      {"query{...F} mutation{...F} fragment F on T{a}", "query:a mutation:a"},
      {"{...F} fragment F on T{a ...G} fragment G on T{b ...F}", "query:a query:b"},
  });
  expect_flaw("an unknown fragment at byte 4", {"{...F}", "{...f} fragment F on T{a}"});
  expect_flaw("a second fragment", {"{...F} fragment F on T{a} fragment F on T{b}"});
  expect_flaw("only spread each other", {"{...F} fragment F on T{...F}"});
}

TEST(GraphqlParser, ABombOfFragmentsCostsNothing) {
  std::string document = "{...F0} fragment F5000 on T{a}";
  for (int i = 0; i < 5000; ++i)
    document += fmt::format("fragment F{0} on T{{...F{1} ...F{1}}}", i, i + 1);
  EXPECT_EQ(reading_of(document), "query:a");
}

TEST(GraphqlParser, TypenameCountsOnlyAlone) {
  expect_acts({
      {"mutation{__typename a}", "mutation:a"},
      {"{__typename x:__typename}", "query:__typename"},
      {"{__typename:a}", "query:a"},
      {"{__typename __schema{a} __type{a}}", "query:__schema query:__type"},
  });
}

TEST(GraphqlParser, StringsHideNothingAndShowNothing) {
  expect_acts({
      {R"x({a(s:") b # \" \\") c})x", "query:a query:c"},
      {R"x({a(s:"\u0022\uD83D\uDE00\u{1F600}\/\b\f\n\r\t" t:"") c})x", "query:a query:c"},
      {"{a(s:\"\"\"\n) \"b\" \"\" \\q #\r\"\"\" t:[\"\"\"\"\"\"]) c}", "query:a query:c"},
      {"{a #\"\n b #\"\n}", "query:a query:b"},
  });
}

TEST(GraphqlParser, WhatServersReadDifferentlyIsRefused) {
  expect_flaw("a line end", {"{a #\rb\n}", "{a #\xE2\x80\xA8 b\n}", "{a #\xC2\x85 b\n}"});
  expect_flaw("an escape in a block string", {R"({a(s:"""\""" """)})", R"({a(s:"""\\""")})"});
  expect_flaw("straight after a string", {R"({a(s:"""x"""")})", R"({a(s:["x""y"])})"});
  expect_flaw("in a list or description",
              {R"({a(s:["""x"]) b(s:["y"""])})", R"("""x" mutation{b} "y""" query{a})"});
  expect_flaw("a control character", {std::string_view("{a}#\0", 5), "{a(s:\"\f\")}"});
  expect_flaw("a broken Unicode", {"{a(s:\"\xC3\")}", "{a}#\xC0\x8A", "{a(s:\"\xEF\xBF\xBD\")}"});
  expect_flaw("an unexpected character", {"{a\xEF\xBB\xBF b}", "{a\xC2\xA0}", "{a;}", "{..F}",
                                          "{a/**/}", "{a(s:'x')}", "{a(n:+1)}", "{a(n:.5)}"});
  expect_flaw("a malformed number", {"{a(n:1b:2)}", "{a(n:01)}", "{a(n:0x1)}", "{a(n:1.)}",
                                     "{a(n:1e)}", "{a(n:-)}", "{a(n:1.2.3)}", "{a(n:1_0)}"});
  expect_flaw("a malformed escape",
              {R"({a(s:"\q")})", R"({a(s:"\u12")})", R"({a(s:"\uD800")})", R"({a(s:"\uDC00")})",
               R"({a(s:"\u{}")})", R"({a(s:"\u{110000}")})", R"({a(s:"\u{D800}")})", "{a(s:\"\\"});
  expect_flaw("does not end", {"{a(s:\"x\ny\")}", "{a(s:\"x", R"({a(s:"""x")})"});
}

TEST(GraphqlParser, OnlyTheWholeGrammarIsTaken) {
  expect_flaw("no operation", {"", "# a", "fragment F on T{a}"});
  expect_flaw("other than an operation", {"type T{a:B}", "Mutation{a}", "{a}}", R"("x"{a})"});
  expect_flaw("a syntax error", {"{}",
                                 "{a",
                                 "{a{}}",
                                 "{a()}",
                                 "{a(x)}",
                                 "{a(x:)}",
                                 "{a:b:c}",
                                 "{a:}",
                                 "{...}",
                                 "{...on}",
                                 "{...F{a}}",
                                 "{a@}",
                                 "query()",
                                 "query Q",
                                 "query($a){a}",
                                 "{a(x:[)}",
                                 "query($a:[T U]){a}",
                                 "query($a:T=$b){a}",
                                 "{a}fragment on on T{a}",
                                 R"({"a"})"});
}

TEST(GraphqlParser, DepthAndBreadthAreBounded) {
  EXPECT_EQ(reading_of(repeated("{a", max_depth) + repeated("}", max_depth)), "query:a");
  const std::size_t many = 100'000;
  expect_flaw("nested more than 200 deep",
              {repeated("{a", max_depth + 1), repeated("{...", many), "{a(x:" + repeated("[", many),
               "{a(x:" + repeated("{k:", many), "query($a:" + repeated("[", many)});
  expect_flaw("more than 20000", {"{" + repeated("a ", many) + "}", repeated("{a}", many)});
  EXPECT_EQ(reading_of("{a{" + repeated("b ", many) + "}}"), "query:a");
}

}  // namespace
}  // namespace egret::policy::graphql
