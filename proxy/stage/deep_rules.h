#pragma once

#include "proxy/pipeline/stage.h"

namespace egret::proxy {

// Narrows the decision by what a request does: its conditions, refs, tools, fields and model.
class DeepRules final : public Inspector {
 public:
  bool needs_body(const Request& request) const override;
  PrefixTest needs_prefix(const Request& request) const override;
  std::optional<Denial> inspect(Request& request) const override;
};

// The request as rules see it, with whatever of its body has been held.
policy::Message message_of(const Request& request, std::string_view method);

// Why `ruling` refuses. It quotes no finding, and suggests no rule that holds one.
Denial denial_for(const policy::Ruling& ruling, const Request& request, const policy::Query& query);

// What a record may say of the acts.
std::vector<std::string> shown_acts(const policy::Ruling& ruling, const Request& request);

}  // namespace egret::proxy
