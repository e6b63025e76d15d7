// The pattern for one path, and for many together.
#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "policy/draft/item.h"

namespace egret::policy {

struct ShapeSegment {
  enum class Kind : std::uint8_t {
    open,    // It may be merged with its siblings.
    kept,    // No wildcard may cover it: it may say whose account a request is for.
    merged,  // A wildcard for many siblings, which takes in any more.
  };
  std::string text;  // As a pattern.
  Kind kind = Kind::open;

  auto operator<=>(const ShapeSegment&) const = default;
};

using PathShape = std::vector<ShapeSegment>;  // Never empty.
using PathShapes = std::map<PathShape, Support>;

// GET, HEAD and OPTIONS.
bool is_read_method(std::string_view method);

// The request's path with `*` for each id. Nothing if no rule can allow it, or if the rule would
// hold a secret.
std::optional<PathShape> shape_of(const Query& query);

std::string pattern_of(const PathShape& shape);

// Fewer shapes that match all that these do: many siblings become `*`, and a busy folder `**`.
PathShapes condensed(PathShapes shapes);

}  // namespace egret::policy
