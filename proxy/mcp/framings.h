// A server's messages within a response's body: all of it, or the data of each event. No I/O.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "proxy/mcp/rpc.h"
#include "proxy/pipeline/body_filter.h"

namespace egret::proxy::mcp {

// Gives what takes a message's place, or nothing if it passes. `event` is its event's type, if any.
using MessageEdit =
    std::function<std::optional<std::string>(std::string_view message, std::string_view event)>;

// Each fails on a message of more than `most` bytes.
std::unique_ptr<BodyFilter> edit_whole_body(MessageEdit edit, std::size_t most = max_message_size);

// For server-sent events. Only what lies between an event's first `data` and its end ever waits.
std::unique_ptr<BodyFilter> edit_events(MessageEdit edit, std::size_t most = max_message_size);

}  // namespace egret::proxy::mcp
