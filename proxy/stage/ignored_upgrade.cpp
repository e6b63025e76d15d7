#include "proxy/stage/ignored_upgrade.h"

#include "proxy/agent.h"
#include "proxy/stage/deep_rules.h"

namespace egret::proxy {

Status IgnoredUpgrade::filter_head(const Request& request, http::ResponseHead& response,
                                   Findings& /*findings*/) const {
  const bool served = response.status >= 200 && response.status < 400;
  if (!served || !request.head.is_websocket()) return {};
  if (policy::judge(request.agent->policy, message_of(request, "GET")).decision.allowed())
    return {};
  return error("it answered the WebSocket upgrade as a GET, which the policy does not allow");
}

}  // namespace egret::proxy
