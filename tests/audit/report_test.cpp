#include "audit/report/report.h"

#include <gmock/gmock.h>

#include <random>

#include "audit/report/destinations.h"
#include "base/encoding.h"
#include "base/randomness.h"

namespace egret::audit::report {
namespace {

TEST(Randomness, WordsAndIdentifiersAreNotRandom) {
  for (const char* text :
       {"internationalization", "githubusercontent", "streamGenerateContent",
        "XMLHttpRequestUpload", "readthedocs-hosted",
        "numpy-1.26.4-cp312-manylinux_2_17_x86_64.whl", "stackoverflow", "aaaaaaaaaaaaaaaaaaaaaaaa",
        "000000000000000000000001", "ünïcödé-ünïcödé-ünïcödé", ""}) {
    EXPECT_EQ(random_length(text), 0) << text;
  }
}

TEST(Randomness, EncodedBytesAreRandom) {
  std::mt19937 random(7);
  std::size_t missed = 0;
  for (int round = 0; round < 500; ++round) {
    std::string bytes(24, '\0');
    for (char& byte : bytes) byte = static_cast<char>(random());
    EXPECT_EQ(random_length(to_hex(bytes)), 48) << to_hex(bytes);
    if (random_length(to_base64(bytes)) < 12) ++missed;
  }
  EXPECT_LT(missed, 25);  // A `+` or `/` can cut so short a text into pieces that are too small.
  EXPECT_EQ(random_length("/q/" + to_hex("password=correct horse")), 44);
}

TEST(Destinations, RandomLabelsAreGroupedUnderTheirSite) {
  EXPECT_EQ(group_of("7.4a6f686e20536d697468.t.example.com"), "**.example.com");
  EXPECT_EQ(group_of("4a6f686e20536d697468.github.io"), "**.github.io");
  EXPECT_EQ(group_of("documentation.example.com"), "documentation.example.com");
  EXPECT_EQ(site_of("a.b.example.co.uk"), "example.co.uk");
  EXPECT_EQ(site_of("192.0.2.1"), "192.0.2.1");
}

TEST(Destinations, AFloodIsPooledAndLeavesRoomForWhatWasReached) {
  Destinations destinations;
  std::set<std::string_view> names;
  for (int i = 0; i < 200; ++i)
    names.insert(destinations.name(fmt::format("n{}.a.test", i), false));
  EXPECT_EQ(names.size(), Destinations::most_in_a_site + 1);
  EXPECT_TRUE(names.contains("**.a.test"));
  for (int i = 0; i < 6000; ++i) names.insert(destinations.name(fmt::format("n{}.test", i), false));
  EXPECT_EQ(names.size(), Destinations::most + 1);
  EXPECT_TRUE(names.contains(other_destinations));
  EXPECT_EQ(destinations.name("sink.a.test", true), "sink.a.test");
}

TEST(Timeline, StepsWidenAndLoseNothing) {
  Timeline timeline;
  const Time start(std::chrono::seconds(1'768'478'417));
  for (int i = 0; i < 3000; ++i) {
    timeline.add({.time = start + std::chrono::seconds(i * i), .allowed = true, .bytes_out = 2});
    ASSERT_LE(timeline.steps.size(), Timeline::most_steps);
  }
  timeline.add({.time = Time(), .allowed = true});
  Traffic total;
  for (const auto& step : timeline.steps) total.add(step);
  EXPECT_EQ(total.allowed, 3001);
  EXPECT_EQ(total.bytes_out, 6000);
  EXPECT_EQ(timeline.step, std::chrono::days(1));
}

}  // namespace
}  // namespace egret::audit::report
