#pragma once

#include "proxy/pipeline/stage.h"
#include "proxy/stage/credential_hosts.h"
#include "proxy/stage/phantom_index.h"

namespace egret::proxy {

// Someone else's key would let the agent upload to another account on an allowed host. So on a
// credential's hosts, each place that takes a key may hold only a phantom that is bound there.
class ForeignCredentials final : public Inspector {
 public:
  // Both must outlive the stage.
  ForeignCredentials(const CredentialHosts& hosts, const PhantomIndex& index)
      : hosts_(hosts), index_(index) {}

  bool needs_body(const Request& request) const override;
  std::optional<Denial> inspect(Request& request) const override;

 private:
  const CredentialHosts& hosts_;
  const PhantomIndex& index_;
};

}  // namespace egret::proxy
