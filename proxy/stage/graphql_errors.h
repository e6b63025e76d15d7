#pragma once

#include "proxy/pipeline/stage.h"

namespace egret::proxy {

// Adds GraphQL's `errors` to the JSON of a refusal. gh, like most clients, shows nothing else of
// it. It comes after DeepRules, whose ruling tells of an endpoint that is not called `graphql`.
class GraphqlErrors final : public Inspector, public Dialect {
 public:
  std::optional<Denial> inspect(Request& request) const override;
  std::optional<Reply> refusal(const Request& request, const Denial& denial,
                               std::string_view message) const override;
};

}  // namespace egret::proxy
