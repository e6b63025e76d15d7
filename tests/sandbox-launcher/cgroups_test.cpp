#include "sandbox-launcher/netns/cgroups.h"

#include <gmock/gmock.h>

namespace egret::sandbox::netns {
namespace {

constexpr std::string_view unified_mount =
    "35 24 0:30 / /sys/fs/cgroup rw,nosuid shared:9 - cgroup2 cgroup2 rw,nsdelegate\n";

TEST(CgroupPlaces, Version2OffersItsOwnAndThenItsParent) {
  EXPECT_THAT(
      cgroup_places("memory", "0::/user.slice/app.slice/a:b.scope\n", unified_mount),
      testing::ElementsAre(CgroupPlace{"/sys/fs/cgroup/user.slice/app.slice/a:b.scope", true},
                           CgroupPlace{"/sys/fs/cgroup/user.slice/app.slice", true,
                                       "/sys/fs/cgroup/user.slice/app.slice/a:b.scope"}));
  EXPECT_THAT(cgroup_places("pids", "0::/\n", unified_mount),
              testing::ElementsAre(CgroupPlace{"/sys/fs/cgroup", true}));
  EXPECT_THAT(cgroup_places("pids", "0::/../outside\n", unified_mount), testing::IsEmpty());
}

TEST(CgroupPlaces, Version1GoesByTheControllerAndTheMountsRoot) {
  const std::string_view mounts =
      "1 0 0:1 /docker/c /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory\n"
      "2 0 0:2 / /sys/fs/cgroup/cpu,pids rw - cgroup cgroup rw,cpu,pids\n";
  const std::string_view memberships = "4:memory:/docker/c/job\n3:cpu,pids:/\n";
  EXPECT_THAT(cgroup_places("memory", memberships, mounts),
              testing::ElementsAre(CgroupPlace{"/sys/fs/cgroup/memory/job"}));
  EXPECT_THAT(cgroup_places("pids", memberships, mounts),
              testing::ElementsAre(CgroupPlace{"/sys/fs/cgroup/cpu,pids"}));
}

TEST(KernelText, AProcessCannotForgeItsFiguresWithItsName) {
  EXPECT_EQ(number_after("Name:\tx\nThreads:1\nThreads:\t90\n", "Threads:"), 90U);
  EXPECT_EQ(number_after("RssAnon:\t   512 kB\n", "RssAnon:"), 512U);
  EXPECT_EQ(number_after("4096\n", ""), 4096U);
  EXPECT_EQ(number_after("max\n", ""), std::nullopt);
}

}  // namespace
}  // namespace egret::sandbox::netns
