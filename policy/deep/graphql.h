// What a request to a GraphQL endpoint does.
#pragma once

#include <vector>

#include "policy/deep/contents.h"

namespace egret::policy {

// An act for each top-level field of each operation that a server might run, whether the document
// is in the URL or the body. Empty only if the request has neither parameters nor a body.
Result<std::vector<Act>> graphql_acts(Contents& contents);

}  // namespace egret::policy
