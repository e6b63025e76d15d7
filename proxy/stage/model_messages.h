#pragma once

#include "proxy/pipeline/stage.h"

namespace egret::proxy {

// Holds each of a client's messages on a model's WebSocket until it has been judged as a request's
// body would be. One that is not plainly allowed ends the connection.
class ModelMessages final : public Inspector {
 public:
  std::optional<Denial> inspect(Request& /*request*/) const override { return std::nullopt; }
  std::unique_ptr<BodyFilter> watch_upload(const Request& request,
                                           Findings& findings) const override;
};

}  // namespace egret::proxy
