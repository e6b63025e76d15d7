#pragma once

#include "proxy/pipeline/stage.h"
#include "proxy/scrub/known_values.h"

namespace egret::proxy {

// Keeps real values out of every response, from whichever host: its status line, headers, body,
// trailers and messages. Notes the finding `credential_in_response`.
class ResponseScrub final : public Inspector, public Filter {
 public:
  // `values` must outlive the stage.
  explicit ResponseScrub(const KnownValues& values) : values_(values) {}

  // Offers the origin only the codings that can be searched.
  std::optional<Denial> inspect(Request& request) const override;

  Status filter_head(const Request& request, http::ResponseHead& response,
                     Findings& findings) const override;
  Result<std::unique_ptr<ResponseFilter>> open_body(const Request& request,
                                                    const http::ResponseHead& response,
                                                    Findings& findings) const override;

 private:
  const KnownValues& values_;
};

}  // namespace egret::proxy
