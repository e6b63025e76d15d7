#include "proxy/scrub/value_finder.h"

#include <gtest/gtest.h>

#include <random>

#include "proxy/dlp/matcher.h"
#include "tests/support/results.h"

namespace egret::proxy {
namespace {

// Each value narrows the sampling, and the filter is outgrown several times on the way.
TEST(ValueFinder, FindsEachOfManyValuesAtEveryPlacePlainOrEscaped) {
  std::mt19937 random(1);
  ValueFinder finder;
  std::vector<std::string> values;
  for (std::size_t size = 64; size >= ValueFinder::shortest_value; size -= 3) {
    std::string value(size, 0);
    for (char& c : value) c = static_cast<char>('a' + random() % 26);
    finder.add(Secret(value), std::string(size, '0'));
    values.push_back(value);

    for (const std::string& known : values) {
      for (std::size_t place = 0; place < 40; ++place) {
        std::string escaped = known;
        const std::size_t at = place * 7 % known.size();
        escaped.replace(at, 1, fmt::format("%{:02X}", int{known[at]}));
        for (const std::string& written : {known, escaped}) {
          const auto matches = finder.find_all("% " + std::string(place, ' ') + written);
          ASSERT_FALSE(matches.empty()) << written << " at " << place;
          ASSERT_EQ(matches.front().begin, place + 2);
          ASSERT_EQ(matches.back().end, place + 2 + written.size());
        }
      }
    }
  }
}

TEST(Matcher, OneThreadGoesFromASmallDatabaseToALargerAndBack) {
  const std::vector<std::string> few{"abc"};
  const std::vector<std::string> more{"x[0-9]+y", "(ab|cd)+ef", "q.*r.*s"};
  const Matcher small = test::must(Matcher::compile(few));
  const Matcher large = test::must(Matcher::compile(more));
  const std::string text = "abc x" + std::string(50, '1') + "y";
  std::vector<std::size_t> ends;
  for (const Matcher* matcher : {&small, &large, &small})
    matcher->scan(text,
                  [&ends](std::size_t, std::size_t, std::size_t end) { ends.push_back(end); });
  EXPECT_EQ(ends, (std::vector<std::size_t>{3, text.size(), 3}));
}

}  // namespace
}  // namespace egret::proxy
