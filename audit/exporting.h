// Writes an evidence bundle. Safe beside live runs.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "audit/timestamp.h"
#include "base/file.h"
#include "base/result.h"

namespace egret::audit {

// A file is taken whole if it is of one of `runs`, or there are none, and overlaps the times.
struct Selection {
  std::vector<std::string> runs;
  std::optional<Time> since;
  std::optional<Time> until;
};

struct Exported {
  std::string key;
  std::size_t files = 0;
  std::size_t policies = 0;
  std::size_t pruned = 0;                  // Files that it would have taken.
  std::vector<std::string> lost_policies;  // The digests of those whose text the log lacks.
};

// Makes the folder `bundle`, which must not exist, whole or not at all. It copies damage as it is.
Result<Exported> export_bundle(const Path& state_folder, const Selection& selection,
                               const Path& bundle);

}  // namespace egret::audit
