#include "policy/path_index.h"

namespace egret::policy {

void PathIndex::add(const PathPattern& pattern, std::size_t id) {
  for (const PathPattern::Opening& opening : pattern.openings()) {
    std::size_t at = 0;
    for (const auto& segment : opening) {
      Node& node = nodes_[at];
      std::size_t& child = segment ? node.by_name[std::string(*segment)] : node.by_wildcard;
      if (child == 0) child = nodes_.size();
      at = child;
      nodes_.resize(std::max(nodes_.size(), at + 1));
    }
    std::vector<std::size_t>& ids = nodes_[at].ids;
    if (ids.empty() || ids.back() != id) ids.push_back(id);
  }
}

}  // namespace egret::policy
