#include <gtest/gtest.h>

#include "sandbox-launcher/review/hazards.h"

namespace egret::sandbox::review {
namespace {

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
