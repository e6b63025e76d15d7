#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "policy/effect.h"

namespace egret::policy {

// A typed path, with spaces and other bytes escaped as a client would escape them.
std::string escaped_as_on_the_wire(std::string_view typed);

// A path in which `*` is any text within a segment and `**` is zero or more segments. `%2A` is a
// plain star. The default pattern matches every path.
class PathPattern {
 public:
  static Result<PathPattern> parse(std::string_view typed);

  // Whether it matches one reading of a path. A restriction also matches in any letter case, and
  // with or without a trailing slash. Allocates nothing.
  bool matches(std::string_view reading, Effect effect) const;

  // Segments that a path may start with, where nothing stands for one with a wildcard. Every path
  // that matches starts with one such list, in some letter case.
  using Opening = std::vector<std::optional<std::string_view>>;
  std::vector<Opening> openings() const;

  bool any() const { return forms_.empty(); }
  const std::string& text() const { return text_; }  // Empty for every path.

 private:
  std::string text_;
  // The pattern's own readings, so that a rule for `/a%20b` allows both readings of `/a%20b`.
  std::vector<std::string> forms_;
};

}  // namespace egret::policy
