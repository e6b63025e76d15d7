#pragma once

#include <chrono>
#include <string_view>

#include "base/result.h"

namespace egret {

// `90s`, `15m`, `1h30m`, `2d` or `1w`. One of more than a hundred years counts as that.
Result<std::chrono::seconds> parse_duration(std::string_view typed);

// The two largest units of it: `45s`, `2m5s` or `3d4h`.
std::string duration_text(std::chrono::seconds length);

}  // namespace egret
