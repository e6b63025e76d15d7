// What a client's messages to an MCP server do.
#pragma once

#include <vector>

#include "policy/deep/contents.h"

namespace egret::policy {

// At least one act for each JSON-RPC message of the body, and one `session` if there is no body.
Result<std::vector<Act>> mcp_acts(Contents& contents);

}  // namespace egret::policy
