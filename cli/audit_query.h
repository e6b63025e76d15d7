// `egret audit`, with no subcommand: events, or totals of them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/audit_filter.h"
#include "cli/audit_output.h"

namespace egret::cli {

struct QueryOptions {
  FilterOptions filters;
  OutputOptions output;
  bool deny = false;
  bool follow = false;
  bool totals = false;
  std::vector<std::string> group_by;
  std::optional<std::string> sort;

  // They point into this object.
  std::vector<Parameter> parameters();

  bool operator==(const QueryOptions&) const = default;
};

// Returns the exit status.
Result<int> query_log(const Globals& globals, const QueryOptions& options);

}  // namespace egret::cli
