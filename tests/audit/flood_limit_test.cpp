#include "audit/flood_limit.h"

#include "tests/audit/test_log.h"

namespace egret::audit {
namespace {

class Flood : public LogTest {
 protected:
  // Returns whether it got a record, of about 1 MiB.
  bool deny(std::string_view host, const Lines& findings = {}) {
    bool recorded = false;
    flood.pass({"no_rule", host, findings}, *writer, now, [&] {
      recorded = true;
      for (int i = 0; i < 256; ++i) writer->append("x", {{"text", std::string_view(padding)}});
    });
    return recorded;
  }

  void use_up_common_allowance() {
    for (int tries = 0; deny("noisy.test"); ++tries) ASSERT_LT(tries, 17);
  }

  // `HOST FINDINGS COUNT` for each.
  Lines counts() {
    const auto other = start("counts");
    flood.write_counts(*other);
    must(other->flush());
    Filter filter;
    filter.runs = {"counts"};
    Lines all;
    for (const Event& event : events(filter)) {
      all.push_back(fmt::format("{} {} {}", event.text("host"), event.texts("findings").size(),
                                event.number("count").value_or(0)));
    }
    return all;
  }

  std::unique_ptr<ChainWriter> writer = start("a");
  std::string padding = std::string(4000, 'x');
  FloodLimit flood;
  Time now = current_time();
};

TEST_F(Flood, NewKindsAndFindingsOutlastItAndTheRestIsCounted) {
  use_up_common_allowance();
  EXPECT_TRUE(deny("quiet.test"));
  EXPECT_FALSE(deny("quiet.test"));
  EXPECT_TRUE(deny("noisy.test", {"canary"}));
  EXPECT_TRUE(deny("noisy.test", {"canary"}));
  EXPECT_FALSE(deny("noisy.test"));
  EXPECT_FALSE(flood.counts_are_due(now));
  EXPECT_TRUE(flood.counts_are_due(now + FloodLimit::count_interval));
  EXPECT_THAT(counts(), ElementsAre("noisy.test 0 2", "quiet.test 0 1"));
  now += std::chrono::hours(1);
  EXPECT_TRUE(deny("noisy.test"));
}

TEST_F(Flood, EndlessHostsAreBoundedAndFindingsStillShow) {
  use_up_common_allowance();
  int counted = 0;
  for (int i = 0; i < 1000; ++i) counted += deny(fmt::format("{}.test", i), {"pii"}) ? 0 : 1;
  EXPECT_FALSE(deny("last.test", {"canary"}));
  EXPECT_LT(writer->bytes_appended(), 27U << 20);
  const Lines all = counts();
  ASSERT_EQ(all.size(), FloodLimit::max_counted_hosts + 2);
  EXPECT_EQ(all[0], " 1 1");
  EXPECT_EQ(all[1], fmt::format(" 1 {}", counted - 15));
}

}  // namespace
}  // namespace egret::audit
