#pragma once

#include "proxy/pipeline/stage.h"

namespace egret::proxy {

// Refuses an MCP message with a JSON-RPC error, which a client hands to its model as the call's
// result. It follows DeepRules.
class McpRefusal final : public Inspector, public Dialect {
 public:
  PrefixTest needs_prefix(const Request& request) const override;
  std::optional<Denial> inspect(Request& request) const override;
  std::optional<Reply> refusal(const Request& request, const Denial& denial,
                               std::string_view message) const override;
};

}  // namespace egret::proxy
