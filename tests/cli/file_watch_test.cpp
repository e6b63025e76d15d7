#include "cli/live/file_watch.h"

#include <gtest/gtest.h>

#include "tests/support/temp_folder.h"

namespace egret::cli {
namespace {

TEST(FileWatch, ReportsAChangeOnceAndOnlyWhenItHasStopped) {
  const test::TempFolder folder;
  const std::vector files{folder.write("policy", "")};
  FileWatch watch;
  for (const char* part : {"a", "ab", "abc"}) {
    folder.write("policy", part);
    EXPECT_FALSE(watch.is_due(files));
  }
  EXPECT_TRUE(watch.is_due(files));
  EXPECT_FALSE(watch.is_due(files));

  std::filesystem::remove(files.front());
  EXPECT_FALSE(watch.is_due(files));
  EXPECT_TRUE(watch.is_due(files));
}

}  // namespace
}  // namespace egret::cli
