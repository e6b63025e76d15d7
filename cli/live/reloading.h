// Asking live runs to change.
#pragma once

#include <optional>
#include <vector>

#include "control/registry.h"

namespace egret::cli {

// Whether one of the run's policies is that file.
bool uses_policy(const control::LiveRun& run, const Path& policy);

// Whether the run has this id or name, or an agent of this name.
bool goes_by(const control::LiveRun& run, const std::string& name);

// Puts `request` to each run, and prints what they say. Returns whether all went well.
bool tell_runs(const Path& state_folder, const std::vector<control::LiveRun>& runs,
               const control::Message& request);

control::Message reload_request(const std::optional<Path>& only);

// Has each run reload all its policies, or `only` that one, and prints what they say. Returns
// whether all went well.
bool reload_runs(const Path& state_folder, const std::vector<control::LiveRun>& runs,
                 const std::optional<Path>& only);

}  // namespace egret::cli
