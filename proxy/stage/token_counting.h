#pragma once

#include "proxy/pipeline/stage.h"

namespace egret::proxy {

// Reads what a model's replies say of their tokens, for the log and for `max_tokens` and
// `max_cost`. Under one of those it also reads the calls, so that one whose reply is cut short can
// be estimated, and one to a model with no price is refused.
class TokenCounting final : public Inspector, public Filter {
 public:
  bool needs_body(const Request& request) const override;
  std::optional<Denial> inspect(Request& request) const override;
  std::unique_ptr<BodyFilter> watch_upload(const Request& request,
                                           Findings& findings) const override;

  Status filter_head(const Request& request, http::ResponseHead& response,
                     Findings& findings) const override;
  Result<std::unique_ptr<ResponseFilter>> open_body(const Request& request,
                                                    const http::ResponseHead& response,
                                                    Findings& findings) const override;
};

}  // namespace egret::proxy
