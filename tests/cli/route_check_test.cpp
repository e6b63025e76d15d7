#include "cli/doctor/route_check.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace egret::cli {
namespace {

using testing::HasSubstr;
using testing::Not;
using RouteOutcome = sandbox::Check::Outcome;

IpAddress ip(std::string_view text) { return IpAddress::parse(text).value(); }

// A container on one internal network, with these routes as well.
sandbox::Check judged_with(std::vector<KernelRoute> routes) {
  routes.push_back({"egret0", ip("10.1.2.0"), 24});
  return check_routes({{{"egret0", ip("10.1.2.130"), 24}}, std::move(routes)});
}

TEST(RouteCheck, LoopbackAlonePasses) {
  const auto check = check_routes({});
  EXPECT_EQ(check.outcome, RouteOutcome::ok);
  EXPECT_THAT(check.detail, HasSubstr("only loopback"));
}

TEST(RouteCheck, AnInternalNetworkPassesAndIsNamed) {
  const auto check = judged_with({});
  EXPECT_EQ(check.outcome, RouteOutcome::ok);
  EXPECT_THAT(check.detail, HasSubstr("10.1.2.130/24 on egret0"));
}

TEST(RouteCheck, RoutesThatStayNearPass) {
  for (const KernelRoute& route : {KernelRoute{"egret0", ip("10.1.2.64"), 26},
                                   {"egret0", ip("fe80::"), 64},
                                   {"lo", ip("::1"), 128},
                                   {"lo", ip("0.0.0.0"), 0}}) {
    EXPECT_EQ(judged_with({route}).outcome, RouteOutcome::ok) << route.destination.text();
  }
}

TEST(RouteCheck, EveryWayOutFailsAndIsNamed) {
  const std::vector<std::pair<KernelRoute, std::string>> cases{
      {{"eth1", ip("0.0.0.0"), 0, ip("172.18.0.1")}, "default via 172.18.0.1 on eth1"},
      {{"eth1", ip("::"), 0, ip("fe80::1")}, "default via fe80::1 on eth1"},
      {{"", ip("0.0.0.0"), 0}, "default\n"},
      {{"tun0", ip("0.0.0.0"), 1}, "0.0.0.0/1 on tun0"},
      {{"tun0", ip("10.1.2.0"), 25}, "10.1.2.0/25 on tun0"},
      {{"egret0", ip("0.0.0.0"), 0}, "default on egret0"},
      {{"egret0", ip("10.1.2.0"), 23}, "10.1.2.0/23 on egret0"},
      {{"egret0", ip("192.0.2.7"), 32}, "192.0.2.7/32 on egret0"},
      {{"egret0", ip("2000::"), 3}, "2000::/3 on egret0"},
      {{"egret0", ip("10.1.2.64"), 26, ip("10.1.2.9")}, "10.1.2.64/26 via 10.1.2.9 on egret0"},
  };
  for (const auto& [route, text] : cases) {
    const auto check = judged_with({route});
    EXPECT_EQ(check.outcome, RouteOutcome::failed) << text;
    EXPECT_THAT(check.detail, HasSubstr("around the gateway: " + text));
  }
}

TEST(RouteCheck, AnAddressWithNoPrefixIsNoExcuse) {
  const auto check = check_routes({{{"tun0", ip("10.0.0.1"), 0}}, {{"tun0", ip("0.0.0.0"), 0}}});
  EXPECT_EQ(check.outcome, RouteOutcome::failed);
}

TEST(RouteCheck, AnOldEnginesDefaultRouteIsAWarningThatHidesNothing) {
  const KernelRoute old{"egret0", ip("0.0.0.0"), 0, ip("10.1.2.1")};
  const auto alone = judged_with({old});
  EXPECT_EQ(alone.outcome, RouteOutcome::warning);
  EXPECT_THAT(alone.detail, HasSubstr("docker network inspect -f {{.Internal}}"));

  const auto both = judged_with({old, {"eth1", ip("::"), 0, ip("fd00::1")}});
  EXPECT_EQ(both.outcome, RouteOutcome::failed);
  EXPECT_THAT(both.detail, Not(HasSubstr("egret0")));
}

}  // namespace
}  // namespace egret::cli
