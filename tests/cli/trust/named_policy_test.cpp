// When a policy that is named with -c needs trust. The tests play both the run and its agent.
#include <fcntl.h>
#include <sys/stat.h>

#include <gmock/gmock.h>

#include <cstdlib>

#include "cli/policy_file.h"
#include "cli/trust/store.h"
#include "tests/support/results.h"
#include "tests/support/temp_folder.h"

namespace egret::cli {
namespace {

namespace fs = std::filesystem;
using test::must;
using testing::HasSubstr;

class NamedPolicy : public testing::Test {
 protected:
  void SetUp() override {
    ::setenv("EGRET_HOME", (root / "state").c_str(), 1);
    fs::create_directory(root / "work");
  }
  void TearDown() override { ::unsetenv("EGRET_HOME"); }

  void write(const Path& name, const std::string& more = "") const {
    folder.write(name, "version: 1\n" + more);
  }
  PolicyFile read(const Path& name) const {
    return must(load_untrusted_policy({.policy_file = (root / name).native()}));
  }
  std::string objection(const Path& name) const { return test::error_of(check_trust(read(name))); }
  void accept(const Path& name) const {
    must(must(trust::Store::open()).save(read(name).snapshot, trust::Standing::trusted));
  }
  void start_run(const PolicyFile& policy = {}) const {
    trust::await_stamps_after(trust::present());  // A real run is a later process than the editor.
    must(note_writable_paths(policy, {root / "work"}));
  }
  void end_run() const { must(note_run_ended({root / "work"})); }

  test::TempFolder folder;
  Path root = fs::canonical(folder.path());
  const std::string none = "no error";
};

TEST_F(NamedPolicy, MayChangeFreelyWhereNoRunCouldWrite) {
  write("work-notes/p.yaml");
  start_run(read("work-notes/p.yaml"));
  write("work-notes/p.yaml", "name: b");
  EXPECT_EQ(objection("work-notes/p.yaml"), none);
}

TEST_F(NamedPolicy, NeedsTrustOnceItChangesWhereARunCouldWrite) {
  write("work/p.yaml");
  start_run(read("work/p.yaml"));
  end_run();
  write("work/p.yaml");
  EXPECT_EQ(objection("work/p.yaml"), none);
  write("work/p.yaml", "name: b");
  EXPECT_THAT(objection("work/p.yaml"), HasSubstr("has changed since"));
  accept("work/p.yaml");
  EXPECT_EQ(objection("work/p.yaml"), none);
}

TEST_F(NamedPolicy, NeedsTrustIfAnotherPolicysRunMadeOrChangedIt) {
  write("work/untouched.yaml");
  write("work/changed.yaml");
  start_run();
  write("work/changed.yaml", "name: b");
  fs::last_write_time(root / "work/changed.yaml",
                      fs::last_write_time(root / "work/untouched.yaml"));
  write("work/sub/new.yaml");
  end_run();
  EXPECT_EQ(objection("work/untouched.yaml"), none);
  EXPECT_THAT(objection("work/changed.yaml"), HasSubstr("by an agent"));
  EXPECT_THAT(objection("work/sub/new.yaml"), HasSubstr("by an agent"));
}

TEST_F(NamedPolicy, ALaterEditDoesNotHideThatAnAgentMadeIt) {
  start_run();
  write("work/p.yaml");
  end_run();
  write("work/p.yaml", "name: b");
  EXPECT_THAT(objection("work/p.yaml"), HasSubstr("by an agent"));
}

TEST_F(NamedPolicy, OneMadeBetweenRunsIsTheOperators) {
  struct statx info {};
  ASSERT_EQ(::statx(AT_FDCWD, root.c_str(), 0, STATX_BTIME, &info), 0);
  if ((info.stx_mask & STATX_BTIME) == 0) GTEST_SKIP() << "this file system keeps no birth times";
  write("work/conf/old.yaml");
  start_run();
  end_run();
  write("work/conf/p.yaml");
  EXPECT_EQ(objection("work/conf/p.yaml"), none);
}

TEST_F(NamedPolicy, APlaceStaysOpenWhileAnyRunHasNotEnded) {
  start_run();
  start_run();
  end_run();
  write("work/p.yaml");
  EXPECT_THAT(objection("work/p.yaml"), HasSubstr("by an agent"));
}

TEST_F(NamedPolicy, OldRunsAreNeverForgotten) {
  start_run();
  write("work/p.yaml");
  end_run();
  for (int run = 0; run < 40; ++run) {
    start_run();
    end_run();
  }
  EXPECT_THAT(objection("work/p.yaml"), HasSubstr("by an agent"));
}

TEST_F(NamedPolicy, NeedsTrustIfARunMovedItsFolder) {
  write("work/examples/p.yaml");
  start_run();
  fs::rename(root / "work/examples", root / "work/conf");
  EXPECT_THAT(objection("work/conf/p.yaml"), HasSubstr("by an agent"));
}

TEST_F(NamedPolicy, NeedsTrustIfARunLinkedItToAnotherTrustedPolicy) {
  write("other/p.yaml");
  accept("other/p.yaml");
  start_run();
  fs::create_symlink("../other/p.yaml", root / "work/p.yaml");
  fs::create_symlink("../other", root / "work/conf");
  EXPECT_THAT(objection("work/p.yaml"), HasSubstr("by an agent"));
  EXPECT_THAT(objection("work/conf/p.yaml"), HasSubstr("behind a link"));
  accept("work/conf/p.yaml");
  EXPECT_EQ(objection("work/conf/p.yaml"), none);
  EXPECT_EQ(objection("other/p.yaml"), none);
}

TEST_F(NamedPolicy, ALinkFromOutsideIsFollowedIntoTheWorkspace) {
  write("work/p.yaml");
  write("work/q.yaml");
  fs::create_symlink(root / "work/p.yaml", root / "soft.yaml");
  fs::create_hard_link(root / "work/q.yaml", root / "hard.yaml");
  start_run(read("soft.yaml"));
  write("work/p.yaml", "name: b");
  write("work/q.yaml", "name: b");
  EXPECT_THAT(objection("soft.yaml"), HasSubstr("has changed since"));
  EXPECT_THAT(objection("hard.yaml"), HasSubstr("by an agent"));
}

TEST_F(NamedPolicy, BeingUsedDoesNotMakeItSafeToDiscover) {
  write("work/egret.yaml");
  PolicyFile policy = read("work/egret.yaml");
  start_run(policy);
  policy.discovered = true;
  EXPECT_THAT(test::error_of(check_trust(policy)), HasSubstr("is not trusted"));
}

TEST_F(NamedPolicy, ARunThatStartsLateDoesNotUndoNewerTrust) {
  write("work/p.yaml");
  const PolicyFile first = read("work/p.yaml");
  start_run(first);
  write("work/p.yaml", "name: b");
  accept("work/p.yaml");
  start_run(first);
  EXPECT_EQ(objection("work/p.yaml"), none);
}

TEST_F(NamedPolicy, AHistoryOfFormatOneStillOpens) {
  write("work/p.yaml");
  const std::string place = (root / "work").native();
  folder.write("state/trust/writable",
               "egret-writable-places 1\n" + place + " 1 5 6 7 9223372036854775807\nend\n");
  EXPECT_THAT(objection("work/p.yaml"), HasSubstr("by an agent"));
  folder.write("state/trust/writable", "egret-writable-places 1\n" + place + " 1 5\nend\n");
  EXPECT_THAT(objection("work/p.yaml"), HasSubstr("is damaged"));
}

}  // namespace
}  // namespace egret::cli
