// Takes tools, resources, templates and prompts out of a server's lists. No I/O.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "policy/deep/act.h"
#include "policy/deep/strict_json.h"

namespace egret::proxy::mcp {

// Whether an item stays. A template is the resource that its text names.
using ItemTest = std::function<bool(const policy::Act& act, const policy::Json& item)>;

// One of a server's messages, or a batch, without the items that fail `stays` or have no name.
// Nothing if there are none. All the rest keeps its very bytes.
//
// A list is known by its shape and not by its id, since it may come on any stream. An error, which
// is a clause, means that the text may hold one, and that not every client would read it alike.
Result<std::optional<std::string>> filter_lists(std::string_view text, const ItemTest& stays);

}  // namespace egret::proxy::mcp
