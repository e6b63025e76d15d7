// Times as people type them.
#pragma once

#include <chrono>
#include <string_view>

#include "audit/timestamp.h"
#include "base/duration.h"
#include "base/result.h"

namespace egret::audit {

// The first and last moments of what was typed: a date alone is the whole of that day.
struct TimeRange {
  Time first;
  Time last;
};

// `2026-01-31`, with an optional `T23:59`, `:59`, `.123456`, and `Z` or `+01:00`. With no zone it
// is local time. A duration means that long before `now`.
Result<TimeRange> parse_time(std::string_view typed, Time now);

}  // namespace egret::audit
