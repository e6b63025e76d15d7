#pragma once

#include "proxy/dlp/leak_finder.h"
#include "proxy/pipeline/stage.h"

namespace egret::proxy {

// Looks for real values, canaries and what `dlp` names, in every part of a request, and in
// responses if a detector asks for that. A small body of known length is searched before anything
// is sent. Any other is searched as it streams, and cut off before what may not leave.
class LeakCheck final : public Inspector, public Filter {
 public:
  // `finder` must outlive the stage.
  explicit LeakCheck(const LeakFinder& finder) : finder_(finder) {}

  bool needs_body(const Request& request) const override;
  std::optional<Denial> inspect(Request& request) const override;
  std::unique_ptr<BodyFilter> watch_upload(const Request& request,
                                           Findings& findings) const override;

  Status filter_head(const Request& request, http::ResponseHead& response,
                     Findings& findings) const override;
  Result<std::unique_ptr<ResponseFilter>> open_body(const Request& request,
                                                    const http::ResponseHead& response,
                                                    Findings& findings) const override;

 private:
  const LeakFinder& finder_;
};

}  // namespace egret::proxy
