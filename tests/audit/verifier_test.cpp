#include "base/text.h"
#include "tests/audit/test_log.h"

namespace egret::audit {
namespace {

using Verifier = LogTest;

TEST_F(Verifier, TellsSealedCrashedAndLiveRunsApart) {
  sealed_run("a");
  crashed_run("b");
  const auto live = start("c");
  EXPECT_THAT(verdicts(), ElementsAre("a sealed", "b crashed", "c live"));
}

TEST_F(Verifier, AnyChangedByteIsBlamedOnItsRecord) {
  const Path chain = sealed_run("a", 1);
  const std::string original = contents_of(chain);
  std::size_t record = 1;
  for (std::size_t i = 0; i < original.size(); ++i) {
    std::string changed = original;
    changed[i] ^= 1;
    overwrite(chain, changed);
    ASSERT_THAT(verdicts(), ElementsAre(fmt::format("a edited at {}", record))) << "byte " << i;
    if (original[i] == '\n') ++record;
  }
}

TEST_F(Verifier, EditInACrashedRun) {
  const Path chain = crashed_run("a");
  auto lines = lines_of(chain);
  replace_in(lines.back(), "complete", "failed");
  overwrite(chain, lines);
  EXPECT_THAT(verdicts(), ElementsAre("a edited at 7"));
}

TEST_F(Verifier, EditDisguisedAsATornLine) {
  const Path chain = crashed_run("a");
  auto lines = lines_of(chain);
  replace_in(lines.back(), "complete", "failed");
  lines.back().pop_back();
  overwrite(chain, lines);
  EXPECT_THAT(verdicts(), ElementsAre("a edited at 7"));
}

TEST_F(Verifier, DeletedRecord) {
  const Path chain = sealed_run("a");
  const Lines original = lines_of(chain);
  for (int place = 1; place < 8; ++place) {
    Lines lines = original;
    lines.erase(lines.begin() + place - 1);
    overwrite(chain, lines);
    EXPECT_THAT(verdicts(), ElementsAre(fmt::format("a deleted at {}", place)));
  }
}

TEST_F(Verifier, SwappedRecords) {
  const Path chain = sealed_run("a");
  const Lines original = lines_of(chain);
  for (std::size_t first = 0; first < original.size(); ++first) {
    for (std::size_t second = first + 1; second < original.size(); ++second) {
      Lines lines = original;
      std::swap(lines[first], lines[second]);
      overwrite(chain, lines);
      EXPECT_THAT(verdicts(), ElementsAre(fmt::format("a reordered at {}", first + 1)));
    }
  }
}

TEST_F(Verifier, RepeatedRecord) {
  const Path chain = sealed_run("a");
  Lines lines = lines_of(chain);
  lines.insert(lines.begin() + 4, lines[1]);
  overwrite(chain, lines);
  EXPECT_THAT(verdicts(), ElementsAre("a inserted at 5"));
}

TEST_F(Verifier, AnythingAfterTheSeal) {
  const Path chain = sealed_run("a");
  const std::string original = contents_of(chain);
  for (const char* extra : {"\n", R"({"seq":9)"}) {
    overwrite(chain, original + extra);
    EXPECT_THAT(verdicts(), ElementsAre("a inserted at 9"));
  }
}

TEST_F(Verifier, SealedChainCutAtAnyByte) {
  const Path chain = sealed_run("a", 1);
  const std::string original = contents_of(chain);
  std::size_t record = 1;
  for (std::size_t size = 0; size < original.size(); ++size) {
    overwrite(chain, original.substr(0, size));
    ASSERT_THAT(verdicts(), ElementsAre(fmt::format("a cut_short at {}", record))) << size;
    if (original[size] == '\n') ++record;
  }
}

TEST_F(Verifier, CrashAtAnyByteIsNotTampering) {
  const Path chain = crashed_run("a", 1);
  const std::string original = contents_of(chain);
  for (std::size_t size = original.find('\n') + 1; size <= original.size(); ++size) {
    overwrite(chain, original.substr(0, size) + std::string(size % 2 * 100, '\0'));
    ASSERT_THAT(verdicts(), ElementsAre("a crashed")) << size;
  }
}

TEST_F(Verifier, RubbishAtTheEndIsNoCrash) {
  const Path chain = crashed_run("a");
  overwrite(chain, contents_of(chain) + "rubbish");
  EXPECT_THAT(verdicts(), ElementsAre("a edited at 8"));
}

TEST_F(Verifier, LineLongerThanAnyRecord) {
  const Path chain = sealed_run("a");
  Lines lines = lines_of(chain);
  lines[1].insert(60, max_line_size + 100000, 'x');
  overwrite(chain, lines);
  EXPECT_THAT(verdicts(), ElementsAre("a edited at 2"));
  EXPECT_THAT(story(), ElementsAre("/a complete", "/a complete"));
}

TEST_F(Verifier, EditWithRecomputedHashes) {
  const Path chain = sealed_run("a");
  Lines lines = lines_of(chain);
  replace_in(lines[3], "example.test", "innocent.test");
  overwrite(chain, rehashed(lines));
  EXPECT_THAT(verdicts(), ElementsAre("a rewritten at 8"));
}

TEST_F(Verifier, ChainReplacedByAnotherRuns) {
  overwrite(crashed_run("a"), contents_of(sealed_run("b")));
  EXPECT_THAT(verdicts(), testing::UnorderedElementsAre("a rewritten at 1", "b sealed"));
}

TEST_F(Verifier, MissingChain) {
  std::filesystem::remove(sealed_run("a"));
  std::filesystem::remove(crashed_run("b"));
  sealed_run("c");
  EXPECT_THAT(verdicts(), ElementsAre("a missing at 0", "b missing at 0", "c sealed"));
}

TEST_F(Verifier, ChainThatTheLedgerDoesNotList) {
  std::filesystem::copy_file(sealed_run("a"), folder() / "planted.jsonl");
  EXPECT_THAT(verdicts(), ElementsAre("a sealed", "a unlisted at 0"));
}

TEST_F(Verifier, OneChainIsCheckedAgainstItsLedger) {
  const Path chain = sealed_run("a");
  std::filesystem::remove(sealed_run("b"));
  EXPECT_THAT(verdicts(chain), ElementsAre("a sealed"));
  std::filesystem::resize_file(chain, lines_of(chain)[0].size());
  EXPECT_THAT(verdicts(chain), ElementsAre("a cut_short at 2"));
  for (const Path& path : {folder(), folder() / "", ledger(), chain.parent_path()}) {
    EXPECT_THAT(verdicts(path), ElementsAre("a cut_short at 2", "b missing at 0")) << path;
  }
}

TEST_F(Verifier, ChainFromElsewhereIsCheckedAlone) {
  const test::TempFolder elsewhere;
  Lines lines = lines_of(sealed_run("a"));
  const Path copy = elsewhere.path() / "copy.txt";
  overwrite(copy, lines);
  EXPECT_THAT(verdicts(copy), ElementsAre("a sealed"));
  lines.pop_back();
  overwrite(copy, lines);
  EXPECT_THAT(verdicts(copy), ElementsAre("a unsealed"));
  replace_in(lines[0], "coder", "other");
  overwrite(copy, lines);
  EXPECT_THAT(verdicts(copy), ElementsAre("a edited at 1"));
  overwrite(copy, "a shopping list\n");
  EXPECT_THAT(error_of(verify(copy, [](const FileReport&) {})), HasSubstr("is not a chain"));
}

TEST_F(Verifier, NewerFormatIsAnErrorUnlessTheLedgerShowsItForged) {
  const Path chain = sealed_run("a");
  Lines lines = lines_of(chain);
  replace_in(lines[0], R"("version":2)", R"("version":3)");
  overwrite(chain, rehashed(lines));
  EXPECT_THAT(verdicts(), ElementsAre("a rewritten at 1"));

  const test::TempFolder elsewhere;
  const Path copy = elsewhere.write("copy.jsonl", contents_of(chain));
  EXPECT_THAT(error_of(verify(copy, [](const FileReport&) {})), HasSubstr("upgrade egret"));
}

}  // namespace
}  // namespace egret::audit
