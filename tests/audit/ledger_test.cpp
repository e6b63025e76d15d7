#include <thread>

#include "tests/audit/test_log.h"

namespace egret::audit {
namespace {

class LedgerTest : public LogTest {
 protected:
  Path head() const { return folder() / "ledger.head"; }

  void drop_last_lines(const Path& file, std::size_t count) {
    Lines lines = lines_of(file);
    lines.resize(lines.size() - count);
    overwrite(file, lines);
  }
};

TEST_F(LedgerTest, ConcurrentRunsShareIt) {
  constexpr std::size_t threads = 6;
  constexpr std::size_t runs_each = 5;
  // Until this folder exists, the state folder itself would be taken for a log.
  std::filesystem::create_directories(folder());
  {
    std::vector<std::jthread> gateways;
    for (std::size_t t = 0; t < threads; ++t) {
      gateways.emplace_back([this, t] {
        for (std::size_t i = 0; i < runs_each; ++i) sealed_run(fmt::format("r{}x{}", t, i));
      });
    }
    for (int i = 0; i < 20; ++i) EXPECT_THAT(verdicts(), Each(Not(HasSubstr(" at "))));
  }
  EXPECT_THAT(verdicts(), AllOf(testing::SizeIs(threads * runs_each), Each(HasSubstr("sealed"))));
  EXPECT_EQ(events().size(), threads * runs_each * 3);
}

TEST_F(LedgerTest, EditedEntry) {
  sealed_run("a");
  Lines lines = lines_of(ledger());
  replace_in(lines[1], R"("time":"2)", R"("time":"1)");
  overwrite(ledger(), lines);
  EXPECT_THAT(verdicts(), ElementsAre("ledger edited at 2", "a sealed"));
  overwrite(ledger(), rehashed(lines));
  EXPECT_THAT(verdicts(), ElementsAre("ledger rewritten at 2", "a sealed"));
}

TEST_F(LedgerTest, SealCutFromBothChainAndLedger) {
  drop_last_lines(sealed_run("a"), 3);
  drop_last_lines(ledger(), 1);
  EXPECT_THAT(verdicts(), ElementsAre("ledger cut_short at 3", "a unsealed"));
}

TEST_F(LedgerTest, RunRemovedWithItsEntriesStillShowsAfterTheNextRun) {
  std::filesystem::remove(sealed_run("a"));
  drop_last_lines(ledger(), 2);
  EXPECT_THAT(verdicts(), ElementsAre("ledger cut_short at 2"));
  sealed_run("b");
  EXPECT_THAT(verdicts(), ElementsAre("ledger deleted at 2", "b sealed"));
}

TEST_F(LedgerTest, MissingHeadFileStillShowsAfterTheNextRun) {
  sealed_run("a");
  std::filesystem::remove(head());
  EXPECT_THAT(verdicts(), ElementsAre("ledger missing at 0", "a sealed"));
  sealed_run("b");
  EXPECT_THAT(verdicts(), ElementsAre("ledger missing at 4", "a sealed", "b sealed"));
}

TEST_F(LedgerTest, MissingLedgerStillShowsAfterTheNextRun) {
  sealed_run("a");
  std::filesystem::remove(ledger());
  std::filesystem::remove(head());
  EXPECT_THAT(verdicts(), ElementsAre("ledger missing at 0", "a sealed"));
  sealed_run("b");
  EXPECT_THAT(verdicts(), ElementsAre("a unlisted at 0", "b sealed"));
}

TEST_F(LedgerTest, HeadFileThatLagsIsNotTampering) {
  sealed_run("a");
  const std::string earlier = contents_of(head());
  sealed_run("b");
  overwrite(head(), earlier);
  EXPECT_THAT(verdicts(), ElementsAre("a sealed", "b sealed"));
}

TEST_F(LedgerTest, EntryTornByACrashIsRemovedByTheNextRun) {
  sealed_run("a");
  overwrite(ledger(), contents_of(ledger()) + R"({"seq":4,"time":"20)");
  EXPECT_THAT(verdicts(), ElementsAre("a sealed"));
  sealed_run("b");
  EXPECT_THAT(verdicts(), ElementsAre("a sealed", "b sealed"));
}

TEST_F(LedgerTest, DiskFillingAtAnyPointOfARunIsNotTampering) {
  bool finished = false;
  for (std::size_t space = 0; !finished; space += 37) {
    std::filesystem::remove_all(folder());
    disk.space = space;
    if (const auto writer = ChainWriter::open(state.path(), "a", "coder", {}, disk)) {
      (*writer)->append(denied("/a"));
      finished = (*writer)->seal().ok();
    }
    ASSERT_THAT(verdicts(), Each(Not(HasSubstr(" at ")))) << space;
    disk.space = SIZE_MAX;
    sealed_run("b");
    ASSERT_THAT(verdicts(), Each(Not(HasSubstr(" at ")))) << space;
  }
}

TEST_F(LedgerTest, NewerFormatIsLeftAlone) {
  sealed_run("a");
  Lines lines = lines_of(ledger());
  replace_in(lines[0], R"("version":2)", R"("version":3)");
  overwrite(ledger(), lines = rehashed(lines));
  EXPECT_THAT(error_of(ChainWriter::open(state.path(), "b", "coder", {}, disk)),
              HasSubstr("upgrade egret"));
  EXPECT_EQ(lines_of(ledger()), lines);
}

}  // namespace
}  // namespace egret::audit
