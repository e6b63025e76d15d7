#pragma once

#include "proxy/pipeline/stage.h"

namespace egret::proxy {

// Holds a request whose decision is to ask, until the operator answers or the time is up. It is
// held with its whole body, so that what is sent is what was shown.
class Approval final : public Inspector, public Gate {
 public:
  bool needs_body(const Request& request) const override;

  // Narrows the decision if `dlp` has found something to ask about, so it comes after that stage.
  std::optional<Denial> inspect(Request& request) const override;

  bool holds(const Request& request) const override { return request.decision.asks(); }
  net::Task<std::optional<Denial>> wait(Request& request, Journal& journal) const override;
};

}  // namespace egret::proxy
