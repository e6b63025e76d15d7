// Base64 and hex as tools write them: in lines of one long word each.
#pragma once

#include <string>

#include "proxy/dlp/span.h"

namespace egret::proxy {

// Each stretch of such lines, with the first word of the line after. A line may end in `\n` as JSON
// writes it.
Spans find_wrapped_lines(std::string_view text);

std::string unwrapped(std::string_view lines);

}  // namespace egret::proxy
