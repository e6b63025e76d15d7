// One item of a draft's `allow`, and the spelling of what the agent chose in one.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "policy/rule.h"

namespace egret::policy {

// The calls behind a rule.
struct Support {
  std::size_t calls = 0;
  bool was_denied = false;  // At least one of them, for want of a rule.

  void add(const Support& more) {
    calls += more.calls;
    was_denied = was_denied || more.was_denied;
  }
};

struct DraftItem {
  std::vector<std::string> lines;  // YAML, without the `- ` or the indentation.
  bool needs_review = false;
  Support support;

  void add_value(std::string_view key, std::string_view value);
  void add_list(std::string_view key, const std::vector<std::string>& values);
};

// The destination as a rule starts. Nothing if no rule can name just that one.
std::optional<std::string> literal_origin(const Destination& destination);

// A pattern that allows the request's path and no other. Nothing if there is none, or if no rule
// can name its method.
std::optional<std::string> literal_path(const Query& query);

// The two joined, as a rule has them.
std::string rule_target(std::string_view origin, std::string_view path);

}  // namespace egret::policy
