#pragma once

#include "control/web/server.h"

namespace egret::control {

// Why the dashboard refuses a request, if it does. Any page that the operator visits can send to
// loopback, and can give its own name that address. So the name must be loopback's own, the request
// must come from no other origin, and whatever is under /api/ needs the token. No cookie is used,
// since a browser would send it to every other port too.
std::optional<WebReply> dashboard_refusal(const http::RequestHead& head, std::string_view token);

}  // namespace egret::control
