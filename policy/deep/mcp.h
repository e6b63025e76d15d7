// What a client's messages to an MCP server do.
#pragma once

#include <vector>

#include "policy/deep/contents.h"

namespace egret::policy {

// At least one act for each JSON-RPC message of the body, and one `session` if there is no body.
Result<std::vector<Act>> mcp_acts(Contents& contents);

// Whether a request in which mcp_acts() found these is not merely some other JSON that looks alike.
bool is_surely_mcp(Contents& contents, const std::vector<Act>& acts);

}  // namespace egret::policy
