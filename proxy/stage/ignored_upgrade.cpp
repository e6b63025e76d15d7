#include "proxy/stage/ignored_upgrade.h"

#include "proxy/agent.h"

namespace egret::proxy {

Status IgnoredUpgrade::filter_head(const Request& request, http::ResponseHead& response,
                                   Findings& /*findings*/) const {
  const bool served = response.status >= 200 && response.status < 400;
  if (!served || !request.head.is_websocket()) return {};
  if (request.agent->policy.decide(request.query_as("GET")).allowed()) return {};
  return error("it answered the WebSocket upgrade as a GET, which the policy does not allow");
}

}  // namespace egret::proxy
