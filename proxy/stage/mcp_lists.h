#pragma once

#include "proxy/pipeline/stage.h"

namespace egret::proxy {

// Takes what the policy refuses out of an MCP server's lists, and checks its tools' pins. It comes
// after the filters that search a response, so that they see all of it and it sees no real value.
class McpLists final : public Inspector, public Filter {
 public:
  // Asks the origin for no coding. It follows DeepRules.
  std::optional<Denial> inspect(Request& request) const override;

  Status filter_head(const Request& request, http::ResponseHead& response,
                     Findings& findings) const override;
  Result<std::unique_ptr<ResponseFilter>> open_body(const Request& request,
                                                    const http::ResponseHead& response,
                                                    Findings& findings) const override;
};

}  // namespace egret::proxy
