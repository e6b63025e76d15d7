#pragma once

#include "proxy/pipeline/stage.h"

namespace egret::proxy {

// Counts a request against its agent's limits and its rules' rates, or refuses it. A body of known
// length is counted before any is sent, and any other as it passes. A request that awaits approval
// is only tested, so that the operator is not asked in vain: so this gate stands before and after
// that one.
class Allowance final : public Gate, public Inspector {
 public:
  enum class Post { before_approval, after_approval };

  explicit Allowance(Post post) : post_(post) {}

  bool holds(const Request& request) const override;
  net::Task<std::optional<Denial>> wait(Request& request, Journal& journal) const override;

  std::optional<Denial> inspect(Request& /*request*/) const override { return std::nullopt; }
  std::unique_ptr<BodyFilter> watch_upload(const Request& request,
                                           Findings& findings) const override;

 private:
  Post post_;
};

}  // namespace egret::proxy
