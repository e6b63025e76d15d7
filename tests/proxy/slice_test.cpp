#include "proxy/oversight/slice.h"

#include <gtest/gtest.h>

#include <random>

namespace egret::proxy {
namespace {

using Occasion = Slice::Occasion;
constexpr Slice::Time some_time{1000};

TEST(Slice, AsksAheadOnceHalfIsUsed) {
  Slice slice("max_requests", {.amount = 1000});
  const Slice::Claim first = slice.claim(Occasion::any, some_time).value();
  EXPECT_EQ(first.want, 10);
  slice.take(first, {.ceiling = 10}, some_time);
  EXPECT_FALSE(slice.use(4, some_time));
  EXPECT_FALSE(slice.claim(Occasion::any, some_time));
  EXPECT_TRUE(slice.use(1, some_time));
  const Slice::Claim next = slice.claim(Occasion::any, some_time).value();
  EXPECT_EQ(std::pair(next.used, next.kept), std::pair(5UL, 10UL));
}

TEST(Slice, IsGivenUpBeforeTheDatabaseHearsOfThat) {
  Slice slice("max_requests", {.amount = 1000});
  slice.take(slice.claim(Occasion::any, some_time).value(), {.ceiling = 10}, some_time);
  EXPECT_EQ(slice.claim(Occasion::shortage, some_time).value().kept, 0);
  EXPECT_FALSE(slice.holds(1));
}

TEST(Slice, GivesBackWhatWasTooLittleForALargeRequest) {
  Slice slice("max_upload", {.amount = 1000});
  slice.need(950);
  slice.take(slice.claim(Occasion::any, some_time).value(), {.ceiling = 900}, some_time);
  EXPECT_EQ(slice.claim(Occasion::report, 2 * some_time).value().kept, 10);
  EXPECT_FALSE(slice.holds(11));
}

// The books are kept as the schema's renew_lease() keeps them, but grant all that they can.
TEST(Slice, NeverPassesTheCapWhicheverMessagesAreLost) {
  constexpr std::uint64_t cap = 200;
  struct Gateway {
    Slice slice{"max_requests", {.amount = cap}};
    std::optional<Slice::Claim> sent;
    std::uint64_t ceiling_in_books = 0;
  };
  std::mt19937 random(11);
  for (int round = 0; round < 200; ++round) {
    std::array<Gateway, 3> gateways;
    std::uint64_t used = 0;
    for (Slice::Time now{}; now < Slice::Time(3000); ++now) {
      Gateway& one = gateways.at(random() % gateways.size());
      if (random() % 2 == 0) {
        const bool has_room = one.slice.holds(1);
        has_room ? one.slice.use(1, now) : one.slice.need(1);
        used += has_room ? 1 : 0;
      } else if (!one.sent) {
        one.sent = one.slice.claim(static_cast<Occasion>(random() % 3), now);
      } else if (const Slice::Claim claim = *std::exchange(one.sent, {}); random() % 8 != 0) {
        std::uint64_t taken = claim.used;
        for (const Gateway& other : gateways) taken += &other != &one ? other.ceiling_in_books : 0;
        const std::uint64_t more = std::min(std::max(claim.need, claim.want), cap - taken);
        one.ceiling_in_books = std::max(claim.kept, claim.used + more);
        if (random() % 8 != 0) one.slice.take(claim, {one.ceiling_in_books, 0, true}, now);
      }
      ASSERT_LE(used, cap);
    }
    EXPECT_GT(used, cap * 9 / 10);
  }
}

}  // namespace
}  // namespace egret::proxy
