#pragma once

#include <span>
#include <vector>

#include "base/text_map.h"
#include "vault/credential.h"

namespace egret::proxy {

// Which credentials keep other people's keys away from a host: those bound to it, less the ones
// with `foreign: allow`. Asking costs the same among ten credentials or five hundred.
class CredentialHosts {
 public:
  // The credentials must outlive this.
  explicit CredentialHosts(std::span<const vault::Credential> credentials);

  std::vector<const vault::Credential*> guarding(const Destination& destination) const;

 private:
  TextMap<std::vector<const vault::Credential*>> by_suffix_;
};

}  // namespace egret::proxy
