#include "audit/chain_parts.h"
#include "audit/pruning.h"
#include "tests/audit/test_log.h"

namespace egret::audit {
namespace {

class Rotation : public LogTest {
 protected:
  static constexpr Settings small{.rotate = 2000};

  // Fills the file that is being written.
  static void fill(ChainWriter& writer) {
    const std::string padding(small.rotate, 'x');
    writer.append("padding", {{"text", std::string_view(padding)}});
    must(writer.flush());
  }

  // Three files, with a request that begins in the first and ends in the last.
  void rotated_run() {
    const auto writer = start("a", small);
    first_part = chain_of("a");
    const Sequence request = writer->append(allowed("/long"));
    fill(*writer);
    fill(*writer);
    writer->append(completed(request));
    writer->append(denied("/late"));
    must(writer->seal());
  }

  Path part(std::uint64_t number) const {
    return PartName{PartName::of(first_part.native()).stem, number}.file();
  }

  int pruned(const PruneOptions& options) {
    int files = 0;
    must(prune(state.path(), options,
               [&](const FileReport& file, std::uint64_t) { files += file.damage ? 0 : 1; }));
    return files;
  }

  Path first_part;
};

TEST_F(Rotation, PartsReadAndVerifyAsOneChain) {
  rotated_run();
  EXPECT_THAT(story(), ElementsAre("/long complete", "padding", "padding", "/late denied"));
  EXPECT_THAT(verdicts(), ElementsAre("a rotated", "a rotated", "a sealed"));
  const test::TempFolder elsewhere;
  EXPECT_THAT(verdicts(elsewhere.write("part", contents_of(part(3)))), ElementsAre("a sealed"));
}

TEST_F(Rotation, TenthPartFollowsTheNinth) {
  const auto writer = start("a", small);
  const Sequence request = writer->append(allowed("/long"));
  for (int i = 0; i < 11; ++i) fill(*writer);
  writer->append(completed(request));
  must(writer->seal());
  const auto all = events();
  ASSERT_EQ(all.size(), 12);
  EXPECT_EQ(all[0].text("outcome"), "complete");
  EXPECT_TRUE(std::ranges::is_sorted(all, {}, [](const Event& e) { return e.number("seq"); }));
}

TEST_F(Rotation, FollowerKeepsUp) {
  const auto writer = start("a", small);
  const Sequence request = writer->append(allowed("/long"));
  must(writer->flush());
  const Filter everything;
  auto reader = must(LogReader::open(state.path(), everything, Reading::follow));
  EXPECT_THAT(story_from(reader), testing::IsEmpty());
  fill(*writer);
  fill(*writer);
  writer->append(completed(request));
  must(writer->flush());
  must(reader.refresh());
  EXPECT_THAT(story_from(reader), ElementsAre("padding", "padding", "/long complete"));
}

TEST_F(Rotation, AnyPartMissingCutOrAddedToShows) {
  rotated_run();
  for (const std::uint64_t number : {1U, 2U, 3U}) {
    const Lines lines = lines_of(part(number));
    std::filesystem::remove(part(number));
    EXPECT_THAT(verdicts().at(number - 1), "a missing at 0");
    overwrite(part(number), Lines(lines.begin(), lines.end() - 1));
    EXPECT_THAT(verdicts().at(number - 1), HasSubstr("cut_short"));
    overwrite(part(number), fmt::format("{}{{", fmt::join(lines, "")));
    EXPECT_THAT(verdicts().at(number - 1), HasSubstr("inserted"));
    overwrite(part(number), lines);
  }
}

TEST_F(Rotation, DiskFillingAtAnyPointLosesNothing) {
  for (std::size_t space = 2200; space < 4000; space += 150) {
    std::filesystem::remove_all(folder());
    const auto writer = start("a", small);
    disk.space = space;
    writer->append(denied(std::string(small.rotate, '/')));
    static_cast<void>(writer->flush());
    ASSERT_THAT(verdicts(), Each(Not(HasSubstr(" at ")))) << space;
    disk.space = SIZE_MAX;
    must(writer->seal());
    ASSERT_THAT(verdicts(), Each(Not(HasSubstr(" at ")))) << space;
    ASSERT_THAT(story().at(0), HasSubstr("denied")) << space;
  }
}

TEST_F(Rotation, PruningTakesTheOldestAndLeavesTheRestWhole) {
  rotated_run();
  EXPECT_EQ(pruned({.before = current_time() - std::chrono::hours(1)}), 0);
  EXPECT_EQ(pruned({.max_size = file_size(part(2)) + file_size(part(3))}), 1);
  EXPECT_THAT(verdicts(), ElementsAre("a pruned", "a rotated", "a sealed"));
  EXPECT_THAT(story(), ElementsAre("padding", "/late denied"));
  const auto live = start("b");
  EXPECT_EQ(pruned({.before = current_time() + std::chrono::hours(1)}), 2);
  EXPECT_THAT(verdicts(), ElementsAre("a pruned", "a pruned", "a pruned", "b live"));
}

TEST_F(Rotation, PruningKeepsDamage) {
  rotated_run();
  Lines lines = lines_of(part(2));
  replace_in(lines[1], "xx", "xy");
  overwrite(part(2), lines);
  EXPECT_EQ(pruned({.max_size = 0}), 1);
  EXPECT_THAT(verdicts(), ElementsAre("a pruned", "a edited at 6", "a sealed"));
}

TEST_F(Rotation, PartPrunedUnderAReaderIsReportedAndTheRestIsRead) {
  rotated_run();
  const auto chain = must(ChainParts::open({part(1), part(2), part(3)}));
  std::filesystem::remove(part(1));
  auto lines = chain.lines();
  EXPECT_FALSE(Frame::of(must(lines.next()).value().text));
  EXPECT_EQ(Frame::of(must(lines.next()).value().text).value().sequence, 5);
}

}  // namespace
}  // namespace egret::audit
