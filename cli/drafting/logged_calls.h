// The log's events as calls that a policy can judge.
#pragma once

#include <functional>
#include <optional>

#include "audit/filter.h"
#include "base/file.h"
#include "policy/trial/logged_call.h"

namespace egret::cli {

// Nothing unless it is a `request`, a `connect` or an `mcp` event.
std::optional<policy::LoggedCall> call_in(const audit::Event& event);

// Whether it was the base policy that denied it.
bool is_by_base(const audit::Event& denial);

// Reads the files straight through, which beats the index when every event is wanted. Returns how
// many lines were not records.
Result<std::size_t> read_each_event(const Path& home, const audit::Filter& filter,
                                    const std::function<void(const audit::Event&)>& take);

}  // namespace egret::cli
