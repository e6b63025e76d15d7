#pragma once

#include "proxy/pipeline/stage.h"

namespace egret::proxy {

// Refuses a push with a report of its refs, since git prints nothing of a 403 to a POST, and a
// request of Git LFS with a message where that looks for one.
class GitPush final : public Inspector, public Dialect {
 public:
  PrefixTest needs_prefix(const Request& request) const override;
  std::optional<Denial> inspect(Request& request) const override;
  std::optional<Reply> refusal(const Request& request, const Denial& denial,
                               std::string_view message) const override;
};

}  // namespace egret::proxy
