// Which model a request calls, and which of its provider's own tools.
#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "policy/deep/contents.h"

namespace egret::policy {

inline constexpr std::array<std::string_view, 3> provider_tool_names{"web_search", "web_fetch",
                                                                     "mcp"};

// Whether a model answers at this path, which is in lower case and has no trailing slash.
bool model_answers_at(std::string_view path);

// Whether some reading of the path is one at which a provider takes a model and tools.
bool is_model_path(std::string_view path);

// Acts of the kinds `model` and `provider_tool`. Unless `must_name_model`, a body that no provider
// could take for JSON has none.
Result<std::vector<Act>> model_acts(Contents& contents, bool must_name_model);

}  // namespace egret::policy
