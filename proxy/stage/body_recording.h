#pragma once

#include "proxy/dlp/leak_finder.h"
#include "proxy/pipeline/stage.h"

namespace egret::proxy {

// For the rules that have `record`: the SHA-256 of each whole body, as the agent sent or got it,
// and perhaps its start, decoded and with secrets concealed.
class BodyRecording final : public Inspector, public Filter {
 public:
  // `finder` must outlive the stage.
  explicit BodyRecording(const LeakFinder& finder) : finder_(finder) {}

  std::optional<Denial> inspect(Request& /*request*/) const override { return std::nullopt; }
  std::unique_ptr<BodyFilter> watch_upload(const Request& request,
                                           Findings& findings) const override;

  Status filter_head(const Request& /*request*/, http::ResponseHead& /*response*/,
                     Findings& /*findings*/) const override {
    return {};
  }
  Result<std::unique_ptr<ResponseFilter>> open_body(const Request& request,
                                                    const http::ResponseHead& response,
                                                    Findings& findings) const override;

 private:
  const LeakFinder& finder_;
};

}  // namespace egret::proxy
