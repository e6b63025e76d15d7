#include <algorithm>
#include <random>

#include "tests/audit/test_log.h"

namespace egret::audit {
namespace {

using Reader = LogTest;

TEST_F(Reader, MergesOverlappingRunsByTime) {
  std::vector<std::unique_ptr<ChainWriter>> writers;
  std::mt19937 random(1);
  for (int i = 0; i < 200; ++i) {
    if (i % 40 == 0) writers.push_back(start(fmt::format("r{}", 200 - i)));
    writers[random() % writers.size()]->append(denied("/a"));
  }
  writers.clear();
  Lines times;
  for (const auto& event : events()) times.emplace_back(event.text("time"));
  EXPECT_EQ(times.size(), 200);
  EXPECT_TRUE(std::is_sorted(times.begin(), times.end()));
}

TEST_F(Reader, JoinsOutcomesThatComeInAnyOrder) {
  auto writer = start("a");
  std::mt19937 random(2);
  std::vector<Sequence> open;
  for (int i = 0; i < 600 || !open.empty(); ++i) {
    if (i < 600 && (open.empty() || random() % 3 != 0)) {
      open.push_back(writer->append(allowed("/a")));
      continue;
    }
    std::swap(open[random() % open.size()], open.back());
    writer->append(OutcomeRecord{.request = open.back(), .bytes_in = open.back()});
    open.pop_back();
  }
  writer.reset();
  const auto all = events();
  EXPECT_GT(all.size(), 300);
  for (const auto& event : all) EXPECT_EQ(event.number("bytes_in"), event.number("seq"));
}

TEST_F(Reader, JoinsOutcomesBeyondItsWindow) {
  auto writer = start("a");
  const Sequence early = writer->append(allowed("/early"));
  writer->append(allowed("/never"));
  for (Sequence i = 0; i < OutcomeFinder::window_size; ++i) writer->append("dns", {});
  writer->append(completed(writer->append(allowed("/late"))));
  writer->append(completed(early));
  writer.reset();
  Lines requests = story();
  std::erase(requests, "dns");
  EXPECT_THAT(requests, ElementsAre("/early complete", "/never unknown", "/late complete"));
}

TEST_F(Reader, TornLastLineIsNotAnEvent) {
  const Path chain = crashed_run("a", 2);
  std::filesystem::resize_file(chain, file_size(chain) - 5);
  const Filter everything;
  auto reader = must(LogReader::open(state.path(), everything));
  EXPECT_THAT(story_from(reader), ElementsAre("/a complete", "/a unknown"));
  EXPECT_EQ(reader.take_unreadable(), 1);
}

TEST_F(Reader, KeepsEventsAndMembersThatItDoesNotKnow) {
  start("a")->append("novelty", {{"count", 3}, {"done", true}});
  EXPECT_THAT(events().at(0).json(),
              testing::EndsWith(R"("event":"novelty","seq":2,"count":3,"done":true})"));
}

TEST_F(Reader, FollowsRunsThatStartLater) {
  const Filter everything;
  auto reader = must(LogReader::open(state.path(), everything, Reading::follow));
  const auto news = [&] {
    must(reader.refresh());
    return story_from(reader);
  };
  EXPECT_THAT(news(), testing::IsEmpty());

  auto writer = start("a");
  const Sequence slow = writer->append(allowed("/slow"));
  writer->append(allowed("/never"));
  writer->append(denied("/denied"));
  must(writer->flush());
  EXPECT_THAT(news(), ElementsAre("/denied denied"));

  writer->append(completed(writer->append(allowed("/quick"))));
  writer->append(completed(slow));
  must(writer->flush());
  sealed_run("b", 1);
  EXPECT_THAT(news(), ElementsAre("/quick complete", "/slow complete", "/a complete"));

  writer.reset();
  EXPECT_THAT(news(), ElementsAre("/never unknown"));
  EXPECT_THAT(news(), testing::IsEmpty());
}

TEST_F(Reader, FollowsALineThatArrivesInPieces) {
  const auto writer = start("a");
  writer->append(denied("/a"));
  must(writer->flush());
  const std::string whole = contents_of(chain_of("a"));
  std::filesystem::resize_file(chain_of("a"), whole.size() - 20);

  const Filter everything;
  auto reader = must(LogReader::open(state.path(), everything, Reading::follow));
  EXPECT_THAT(story_from(reader), testing::IsEmpty());
  overwrite(chain_of("a"), whole);
  must(reader.refresh());
  EXPECT_THAT(story_from(reader), ElementsAre("/a denied"));
}

}  // namespace
}  // namespace egret::audit
