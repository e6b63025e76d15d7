#pragma once

#include "proxy/pipeline/stage.h"

namespace egret::proxy {

// An origin may ignore a WebSocket upgrade and serve the request as the GET that it also is. The
// client may have that answer only if the policy allows the GET.
class IgnoredUpgrade final : public Filter {
 public:
  Status filter_head(const Request& request, http::ResponseHead& response,
                     Findings& findings) const override;
};

}  // namespace egret::proxy
