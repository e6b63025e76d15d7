#include "tests/audit/test_log.h"

namespace egret::audit {
namespace {

class Signatures : public LogTest {
 protected:
  // A header, a denial, a checkpoint, and one more denial.
  Path checkpointed_run() {
    const auto writer = start("a");
    writer->append(denied("/signed"));
    writer->checkpoint();
    writer->checkpoint();
    writer->append(denied("/tail"));
    must(writer->flush());
    return chain_of("a");
  }

  static void strip(std::string& line) { line.erase(line.find(R"(,"signature")"), 143); }
};

TEST_F(Signatures, CheckpointCatchesARewriteOfAChainThatWasNeverSealed) {
  const Path chain = checkpointed_run();
  Lines lines = lines_of(chain);
  ASSERT_EQ(lines.size(), 4);
  replace_in(lines[1], "/signed", "/forged");
  overwrite(chain, rehashed(lines));
  EXPECT_THAT(verdicts(), ElementsAre("a rewritten at 3"));
  strip(lines[2]);
  overwrite(chain, rehashed(lines));
  EXPECT_THAT(verdicts(), ElementsAre("a stripped at 3"));
}

TEST_F(Signatures, HeadCoversWhatFollowsTheLastCheckpoint) {
  const Path chain = checkpointed_run();
  const VerifyOptions with_head{.head = must(Head::parse(must(make_head(state.path()))))};
  EXPECT_THAT(verdicts({}, with_head), ElementsAre("a crashed"));
  Lines lines = lines_of(chain);
  replace_in(lines[3], "/tail", "/tale");
  overwrite(chain, rehashed(lines));
  EXPECT_THAT(verdicts({}, with_head), ElementsAre("a rewritten at 0"));
  lines.pop_back();
  overwrite(chain, lines);
  EXPECT_THAT(verdicts({}, with_head), ElementsAre("a cut_short at 4"));
}

TEST_F(Signatures, LongChainCannotLoseItsCheckpoints) {
  const Path chain = crashed_run("a", 600);
  EXPECT_THAT(verdicts(), ElementsAre("a crashed"));
  Lines lines = lines_of(chain);
  replace_in(lines.at(1001), R"("checkpoint")", R"("dns")");
  strip(lines[1001]);
  overwrite(chain, rehashed(lines));
  EXPECT_THAT(verdicts(), ElementsAre("a stripped at 1002"));
}

TEST_F(Signatures, LaterRunDoesNotVouchForAnEntryThatLostItsSignature) {
  sealed_run("a");
  Lines lines = lines_of(ledger());
  strip(lines[2]);
  overwrite(ledger(), lines = rehashed(lines));
  overwrite(folder() / "ledger.head",
            fmt::format("{:020} {}\n", 3, lines[2].substr(lines[2].size() - 67, 64)));
  sealed_run("b");
  EXPECT_THAT(verdicts(), ElementsAre("ledger stripped at 3", "a sealed", "b sealed"));
}

TEST_F(Signatures, ReplacedKeyMustBeNamedBesideTheOldOne) {
  sealed_run("a");
  const std::string old_key = must(SigningKey::load(state.path())).public_key();
  std::filesystem::remove(state.path() / signing_key_name);
  EXPECT_FALSE(make_head(state.path()));
  sealed_run("b");
  const std::string new_key = must(SigningKey::load(state.path())).public_key();
  EXPECT_THAT(verdicts(), ElementsAre("ledger foreign_key at 1", "a foreign_key at 1", "b sealed"));
  EXPECT_THAT(verdicts({}, {.keys = {old_key, new_key}}), ElementsAre("a sealed", "b sealed"));
}

TEST_F(Signatures, DamagedKeyStopsARun) {
  state.write("audit.key", "rubbish");
  EXPECT_THAT(error_of(ChainWriter::open(state.path(), "a", "coder", {}, disk)),
              HasSubstr("audit.key is damaged"));
}

}  // namespace
}  // namespace egret::audit
