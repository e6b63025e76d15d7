// The JSON Schema of a policy, for editors.
#pragma once

#include <string>
#include <string_view>

#include "base/result.h"

namespace egret::cli {

std::string_view policy_schema();

// The comment, with its line end, that points an editor to a copy on this machine: the installed
// one, or else one that this writes in the state folder.
Result<std::string> schema_comment();

}  // namespace egret::cli
