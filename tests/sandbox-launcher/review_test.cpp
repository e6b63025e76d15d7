#include <gtest/gtest.h>

#include "sandbox-launcher/review/git_data.h"
#include "sandbox-launcher/review/hazards.h"

namespace egret::sandbox::review {
namespace {

TEST(GitData, OnlyGitsOwnRecordsAreLeftOutOfAList) {
  for (const char* path : {".git/objects/ab", ".git/objects/ab/cdef01", "sub/.git/objects/ab/cd",
                           ".git/objects/pack/pack-1.idx", ".git/modules/lib/objects/ab/cd"})
    EXPECT_EQ(git_part_of(path), GitPart::object) << path;
  for (const char* path : {".git/index", ".git/logs/refs/heads/main", ".git/hooks/update.sample"})
    EXPECT_EQ(git_part_of(path), GitPart::note) << path;
  for (const char* path :
       {".git", ".git/HEAD", ".git/refs/heads/index", ".git/refs/heads/objects/abc",
        ".git/objects/info/alternates", ".git/modules/objects/config", ".git/modules/logs/config",
        ".git/modules/objects/hooks/post-checkout"})
    EXPECT_EQ(git_part_of(path), GitPart::meaning) << path;
  for (const char* path : {"index", "objects/ab", "app.git/index", ".gitignore"})
    EXPECT_EQ(git_part_of(path), GitPart::none) << path;
}

TEST(Hazards, GoByWholeNamesAtAnyDepthAndInAnyCase) {
  EXPECT_EQ(what_runs("a/b/.GitHub/Workflows/x.yml"), "a CI job");
  EXPECT_EQ(what_runs("sub/.git"), "git's settings");
  EXPECT_EQ(what_runs(".git/modules/a/b/hooks/post-merge"), "a git hook");
  EXPECT_EQ(what_runs("Makefile"), "a build script");
  for (const char* path : {"src/hooks/use.js", "not.envrc", "egret.yaml.md", ".github/README.md"})
    EXPECT_EQ(what_runs(path), "") << path;
}

TEST(Hazards, ALinkLeadsOutsideUnlessItPlainlyDoesNot) {
  EXPECT_FALSE(leads_outside("a/link", "../file"));
  EXPECT_FALSE(leads_outside("link", "./a/b"));
  EXPECT_TRUE(leads_outside("a/link", "../../file"));
  EXPECT_TRUE(leads_outside("link", "/etc"));
  EXPECT_TRUE(leads_outside("a/link", "other-link/../file"));
}

}  // namespace
}  // namespace egret::sandbox::review
