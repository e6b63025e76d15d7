// Parts of an event, in words. Nothing here is printable yet.
#pragma once

#include <string>
#include <string_view>

#include "audit/event.h"
#include "audit/index/sqlite.h"

namespace egret::cli {

// Any value as plain text. Null, or a member that is absent, is empty.
std::string member_text(const audit::Event& event, std::string_view name);

// A value of SQL's as plain text. NULL is empty.
std::string cell_text(const audit::index::Cell& cell);

// The event's time, to the second, in the local zone.
std::string local_time_of(const audit::Event& event);

// `GET https://example.com/path?query` for a request, and `example.com:22` for a connection.
std::string target_of(const audit::Event& event);

// `name=value` for each member that says something and for which `shown_elsewhere` is false.
std::string other_members(const audit::Event& event, bool (*shown_elsewhere)(std::string_view));

}  // namespace egret::cli
