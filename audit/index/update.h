// Brings the index's tables into line with the log.
#pragma once

#include <cstdint>
#include <functional>

#include "audit/index/survey.h"

namespace egret::audit::index {

enum class Step {
  waiting,  // For another query's update. It has no measure.
  reading,
  sorting,
};

// Told often how far a step has come.
using Progress = std::function<void(Step step, std::int64_t done, std::int64_t total)>;

// Does what `survey` calls for, to `database` and to `files`. It commits as it goes, so its memory
// is bounded and an interrupted update carries on from where it stopped.
Status apply_survey(Connection& database, const Path& folder, const Survey& survey,
                    IndexedFiles& files, const Progress& progress);

}  // namespace egret::audit::index
