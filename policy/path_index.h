#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"
#include "policy/path_pattern.h"
#include "policy/wildcard.h"

namespace egret::policy {

// A tree of path patterns, segment by segment. It tells which of them are worth trying on a path:
// it may name one that does not match, and never leaves out one that does.
class PathIndex {
 public:
  // Ids must rise from call to call.
  void add(const PathPattern& pattern, std::size_t id);

  // Calls `visit` with lists of ids, each in rising order. Allocates nothing.
  template <typename Visit>
  void candidates(std::string_view reading, Visit visit) const {
    Pieces segments(reading, '/');
    segments.advance();
    descend(nodes_.front(), segments, visit);
  }

 private:
  struct LessInAnyCase {
    using is_transparent = void;
    bool operator()(std::string_view left, std::string_view right) const {
      return std::lexicographical_compare(left.begin(), left.end(), right.begin(), right.end(),
                                          [](char a, char b) { return to_lower(a) < to_lower(b); });
    }
  };

  // Children are places in nodes_. The root is nobody's child, so 0 stands for none.
  struct Node {
    std::vector<std::size_t> ids;
    std::map<std::string, std::size_t, LessInAnyCase> by_name;
    std::size_t by_wildcard = 0;
  };

  template <typename Visit>
  void descend(const Node& node, Pieces rest, Visit& visit) const {
    visit(node.ids);
    if (rest.done()) return;
    const auto named = node.by_name.find(rest.current());
    rest.advance();
    if (named != node.by_name.end()) descend(nodes_[named->second], rest, visit);
    if (node.by_wildcard != 0) descend(nodes_[node.by_wildcard], rest, visit);
  }

  std::vector<Node> nodes_ = std::vector<Node>(1);
};

}  // namespace egret::policy
