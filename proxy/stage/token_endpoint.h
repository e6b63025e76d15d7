#pragma once

#include <span>
#include <vector>

#include "proxy/pipeline/stage.h"
#include "proxy/stage/phantom_index.h"

namespace egret::proxy {

// Answers an agent that calls a credential's token endpoint itself, so that it gets only phantoms.
// A refresh is answered from the credential's lease. A login is sent on if the operator permits it,
// and its tokens go into the vault. Anything else would give the agent real tokens, and is refused.
class TokenEndpoint final : public Inspector, public Deputy {
 public:
  // Both must outlive the stage.
  TokenEndpoint(std::span<const vault::Credential> credentials, const PhantomIndex& index);

  bool needs_body(const Request& request) const override;
  std::optional<Denial> inspect(Request& request) const override;
  net::Task<Result<Reply>> answer(const Request& request, Journal& journal) const override;

 private:
  using Credentials = std::vector<const vault::Credential*>;

  Credentials issued_at(const Request& request) const;
  const vault::Credential* to_renew(const Request& request, const Credentials& candidates) const;

  const PhantomIndex& index_;
  Credentials with_endpoints_;
};

}  // namespace egret::proxy
