#include "policy/path_index.h"

#include <gmock/gmock.h>

#include <random>
#include <set>

#include "tests/support/results.h"

namespace egret::policy {
namespace {

std::set<std::size_t> candidates_for(const PathIndex& index, std::string_view path) {
  std::set<std::size_t> found;
  index.candidates(path, [&found](const auto& ids) { found.insert(ids.begin(), ids.end()); });
  return found;
}

TEST(PathIndex, LeavesOutNoPatternThatMatches) {
  std::mt19937 random(1);
  const auto path_of = [&random](const std::vector<std::string_view>& segments) {
    std::string path;
    for (std::size_t left = 1 + random() % 4; left > 0; --left)
      path.append("/").append(segments[random() % segments.size()]);
    return path;
  };
  std::vector<PathPattern> patterns(1);
  while (patterns.size() < 200) {
    if (auto made = PathPattern::parse(path_of({"a", "B", "", "*", "**", "a*", "%61", "a;b"})))
      patterns.push_back(std::move(*made));
  }
  PathIndex index;
  for (std::size_t id = 0; id < patterns.size(); ++id) index.add(patterns[id], id);

  for (int round = 0; round < 300; ++round) {
    const std::string path = path_of({"a", "A", "b", "B", "", "ab", "%61", "a;b"});
    const auto named = candidates_for(index, path);
    for (std::size_t id = 0; id < patterns.size(); ++id) {
      const bool matches =
          patterns[id].matches(path, Effect::grant) || patterns[id].matches(path, Effect::restrict);
      ASSERT_TRUE(!matches || named.contains(id)) << patterns[id].text() << " on " << path;
    }
  }
}

TEST(PathIndex, NamesFewAmongMany) {
  PathIndex index;
  for (std::size_t id = 0; id < 1000; ++id)
    index.add(test::must(PathPattern::parse(fmt::format("/repos/*/app-{}/**", id))), id);
  EXPECT_THAT(candidates_for(index, "/repos/acme/app-7/issues"), testing::ElementsAre(7));
  EXPECT_THAT(candidates_for(index, "/users/acme/app-7"), testing::IsEmpty());
}

}  // namespace
}  // namespace egret::policy
