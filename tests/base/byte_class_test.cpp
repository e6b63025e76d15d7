#include "base/byte_class.h"

#include <gtest/gtest.h>

#include <random>

#include "base/text.h"

namespace egret {
namespace {

TEST(ByteClass, SkippingMissesNoLongRun) {
  constexpr ByteClass digits(is_digit);
  std::mt19937 random(1);
  for (int round = 0; round < 2000; ++round) {
    const std::size_t shortest = 16 + random() % 40;
    std::string text;
    std::vector<std::pair<std::size_t, std::size_t>> planted;
    for (int word = 0; word < 12; ++word) {
      const std::size_t size = random() % 2 == 0 ? shortest - 2 + random() % 4 : random() % 90;
      text.append(word == 0 ? random() % 2 : 1 + random() % 3, '\xFF');
      if (size >= shortest) planted.emplace_back(text.size(), text.size() + size);
      text.append(size, '7');
    }
    std::vector<std::pair<std::size_t, std::size_t>> found;
    for (auto run = digits.next_run(text, 0, shortest); !run.empty();
         run = digits.next_run(text, run.end, shortest)) {
      found.emplace_back(run.begin, run.end);
    }
    ASSERT_EQ(found, planted) << shortest;
  }
}

}  // namespace
}  // namespace egret
