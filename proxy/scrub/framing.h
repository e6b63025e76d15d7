// Finds the texts within a body that is compressed, or is a stream of messages.
#pragma once

#include <optional>

#include "http/coding.h"
#include "http/head.h"
#include "http/websocket.h"
#include "proxy/scrub/text_filter.h"

namespace egret::proxy {

// Null for a body that is itself one plain text.
std::unique_ptr<BodyFilter> filter_within(TextFilters& filters, const http::Headers& headers,
                                          http::Extent body, std::optional<http::Coding> coding,
                                          http::WebSocketReader::Sender sender);

// Whether each part of the body is wanted as soon as it comes.
bool is_stream_of_messages(const http::Headers& headers);

// Nothing if it cannot be decoded, or would be too large to rewrite.
std::optional<Secret> decode_whole(std::string_view body, http::Coding coding);

}  // namespace egret::proxy
