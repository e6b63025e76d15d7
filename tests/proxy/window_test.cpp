#include "proxy/oversight/window.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace egret::proxy {
namespace {

constexpr Window::Time noon{std::chrono::hours(500'000)};

TEST(Window, NoStretchOfThePeriodHoldsMoreThanTheCapAndWaitingHelps) {
  const policy::Cap cap{20, std::chrono::minutes(1)};
  std::minstd_rand random(1);
  Window window;
  std::vector<Window::Time> admitted;
  Window::Time now = noon;
  for (int i = 0; i < 5000; ++i) {
    now += std::chrono::milliseconds(random() % 4000);
    window = Window::parse(window.text()).value();
    window.advance(now, cap.period);
    if (window.has_room(1, cap)) {
      window.add(1);
      admitted.push_back(now);
      continue;
    }
    Window later = window;
    later.advance(now + window.wait_for_room(1, cap).value(), cap.period);
    ASSERT_TRUE(later.has_room(1, cap));
  }
  for (std::size_t i = cap.amount; i < admitted.size(); ++i)
    ASSERT_GE(admitted[i] - admitted[i - cap.amount], cap.period);
  EXPECT_GT(admitted.size(), static_cast<std::size_t>((now - noon) / cap.period) * 18);
}

TEST(Window, AClockThatStepsBackLocksNobodyOutForLong) {
  const policy::Cap cap{1, std::chrono::hours(1)};
  Window window;
  window.advance(noon, cap.period);
  window.add(1);
  window.advance(noon - std::chrono::years(1), cap.period);
  EXPECT_EQ(window.wait_for_room(1, cap), cap.period);
}

TEST(Window, ReadsItsFirstFormatAndNothingCutShort) {
  const std::string text =
      "egret-count 1\n1800000000000 1800000000500 7\n1800000090000 1800000090000 2\nend\n";
  EXPECT_EQ(Window::parse(text + "left over").value().total(), 9U);
  for (std::size_t size = 1; size + 1 < text.size(); ++size)
    EXPECT_FALSE(Window::parse(text.substr(0, size))) << size;
  EXPECT_FALSE(Window::parse("egret-count 2\nend\n"));
}

}  // namespace
}  // namespace egret::proxy
