#include "sandbox-launcher/docker/path_watch.h"

#include <gtest/gtest.h>

#include "tests/support/temp_folder.h"

namespace egret::sandbox::docker {
namespace {

namespace fs = std::filesystem;

class PathWatchTest : public testing::Test {
 protected:
  PathWatchTest() { fs::create_directories(top / "app/data"); }

  test::TempFolder folder;
  Path top = fs::canonical(folder.path());
};

TEST_F(PathWatchTest, OtherChangesPass) {
  const auto watch = PathWatch::start({top / "app/data"});
  ASSERT_TRUE(watch);
  fs::create_directory(top / "app/data/inner");
  fs::create_directory(top / "app/beside");
  fs::rename(top / "app/beside", top / "data");
  EXPECT_TRUE(watch->check());
}

TEST_F(PathWatchTest, LinkThatCameAndWentIsSeen) {
  const auto watch = PathWatch::start({top / "app/data"});
  ASSERT_TRUE(watch);
  fs::rename(top / "app", top / "aside");
  fs::create_directory_symlink("aside", top / "app");
  fs::remove(top / "app");
  fs::rename(top / "aside", top / "app");
  const Status checked = watch->check();
  ASSERT_FALSE(checked);
  EXPECT_TRUE(checked.error().message.starts_with((top / "app").native() + " changed"));
}

TEST_F(PathWatchTest, LinkOrMissingPathIsRefused) {
  fs::create_directory_symlink("app", top / "link");
  EXPECT_FALSE(PathWatch::start({top / "link/data"}));
  EXPECT_FALSE(PathWatch::start({top / "app/absent"}));
}

}  // namespace
}  // namespace egret::sandbox::docker
