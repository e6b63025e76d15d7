#include "proxy/share/share.h"

#include <gtest/gtest.h>

#include <vector>

namespace egret::proxy {
namespace {

constexpr std::size_t eighth = 1 << 20;

TEST(Budget, RefusesNewWorkFirstAndConnectionsLast) {
  Budget budget(8 * eighth);
  Claim claim(budget);
  for (const Need need : {Need::new_work, Need::work_begun, Need::connection}) {
    const std::size_t ceiling = static_cast<std::size_t>(need) * eighth;
    EXPECT_TRUE(claim.resize(ceiling, need));
    EXPECT_FALSE(Claim(budget).resize(4096, need));
    EXPECT_EQ(budget.used(), ceiling);
  }
  EXPECT_TRUE(claim.resize(7 * eighth, Need::new_work));
  claim = Claim();
  EXPECT_EQ(budget.used(), 0U);
}

TEST(Seats, KeepHalfInEqualPartsAndGiveTheRestToWhoeverComes) {
  Budgets budgets(1024 * eighth);
  Seats clients(100);
  Seats origins(100);
  Share ann(budgets.of("ann"), clients, origins);
  Share bob(budgets.of("bob"), clients, origins);
  const auto take_all = [](Share& share) {
    std::vector<std::shared_ptr<Seat>> seats;
    while (auto seat = share.seat(Side::client)) seats.push_back(*seat);
    return seats;
  };
  clients.divide_among(1);
  EXPECT_EQ(take_all(ann).size(), 100U);

  clients.divide_among(2);
  auto anns = take_all(ann);
  EXPECT_EQ(anns.size(), 75U);
  EXPECT_EQ(take_all(bob).size(), 25U);
  anns.clear();
  EXPECT_EQ(take_all(bob).size(), 75U);
}

}  // namespace
}  // namespace egret::proxy
