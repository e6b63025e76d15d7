// The plain rules of a draft. Its memory is bounded.
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "policy/draft/shape.h"

namespace egret::policy {

class Routes {
 public:
  static constexpr std::size_t max_shapes = 100'000;

  // `origin` is literal_origin()'s. False if there is no room for it.
  bool add(const std::string& origin, std::string_view method, PathShape shape,
           const Support& support);

  // At most `most` rules, those with the most calls. Adds the calls of the rest to `dropped`.
  std::vector<DraftItem> take_items(std::size_t most, std::size_t& dropped);

 private:
  // Only reads: a write that nobody made may be the one that does harm.
  void condense();

  std::map<std::pair<std::string, std::string>, PathShapes> shapes_;  // By origin and method.
  std::size_t size_ = 0;
  bool is_full_ = false;
};

}  // namespace egret::policy
