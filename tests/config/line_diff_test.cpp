#include "config/line_diff.h"

#include <gmock/gmock.h>

#include <random>

#include "config/text_encoding.h"
#include "tests/config/documents.h"

namespace egret::config {
namespace {

using Change = DiffLine::Change;

std::string marked_diff(std::string_view before, std::string_view after) {
  std::string marked;
  for (const auto& [change, number, text] : diff_lines(lines_of(before), lines_of(after))) {
    const auto* sign = change == Change::none ? "" : change == Change::added ? "+" : "-";
    marked += fmt::format("{}{}{} ", sign, text, number);
  }
  return marked;
}

void expect_diff_holds_both(const std::string& before, const std::string& after) {
  std::string old_side;
  std::string new_side;
  for (const DiffLine& line : diff_lines(lines_of(before), lines_of(after))) {
    if (line.change != Change::added) old_side.append(line.text) += '\n';
    if (line.change != Change::removed) new_side.append(line.text) += '\n';
  }
  EXPECT_EQ(old_side, before);
  EXPECT_EQ(new_side, after);
}

TEST(LineDiff, MarksOnlyWhatChanged) {
  EXPECT_EQ(marked_diff("a\nb\nc\nd\ne", "a\r\nx\r\nc\r\ne\r\nf"), "a1 -b2 +x2 c3 -d4 e4 +f5 ");
  EXPECT_EQ(marked_diff("", "a"), "+a1 ");
  EXPECT_EQ(marked_diff("a", ""), "-a1 ");
}

TEST(LineDiff, FindsEditsThatAreFarApart) {
  std::string middle;
  for (int line = 0; line < 20'000; ++line) middle += fmt::format("{}\n", line);
  const std::string before = "a\n" + middle + "b\n";
  const std::string after = middle + "c\n";
  const auto lines = diff_lines(lines_of(before), lines_of(after));
  EXPECT_EQ(std::ranges::count(lines, Change::none, &DiffLine::change), 20'000);
}

TEST(LineDiff, LosesNoLineOfEitherText) {
  std::mt19937 random(3);
  const auto text = [&random](std::size_t lines) {
    std::string all;
    while (lines-- > 0) all += fmt::format("{}\n", random() % 3);
    return all;
  };
  for (int round = 0; round < 1000; ++round) {
    const std::string before = text(random() % 8);
    expect_diff_holds_both(before, text(random() % 8));
  }
  const std::string large = text(3000);
  expect_diff_holds_both(large, text(3000));
  expect_diff_holds_both(large, large + text(4000));
}

}  // namespace
}  // namespace egret::config
