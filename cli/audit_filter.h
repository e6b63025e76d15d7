// The options that choose a log and its events, shared by the commands that read one.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "audit/filter.h"
#include "base/file.h"
#include "cli/command.h"

namespace egret::cli {

struct FilterOptions {
  std::vector<std::string> agents;
  std::vector<std::string> runs;
  std::vector<std::string> hosts;
  std::vector<std::string> paths;
  std::vector<std::string> credentials;
  std::vector<std::string> findings;
  std::optional<std::string> last;
  std::optional<std::string> since;
  std::optional<std::string> until;
  std::optional<std::string> log;
  std::vector<std::string> acts;
  bool observed = false;

  // They point into this object.
  std::vector<Parameter> parameters();
  Parameter log_parameter();  // Only --log, for a command that takes no filters.

  // The folder that holds the `audit/` to read: the one that --log names, or the state folder.
  Result<Path> log_home() const;

  Result<audit::Filter> filter() const;

  bool operator==(const FilterOptions&) const = default;
};

// Says so if a query passed over lines that are not records.
void warn_of_unreadable_lines(std::size_t count);

}  // namespace egret::cli
