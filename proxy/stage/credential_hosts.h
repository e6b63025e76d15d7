#pragma once

#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "vault/credential.h"

namespace egret::proxy {

// Which credentials keep other people's keys away from a host: those bound to it, less the ones
// with `foreign: allow`. Only hosts with a wildcard cost more as credentials grow in number.
class CredentialHosts {
 public:
  // The credentials must outlive this.
  explicit CredentialHosts(std::span<const vault::Credential> credentials);

  std::vector<const vault::Credential*> guarding(const Destination& destination) const;

 private:
  std::unordered_multimap<std::string, const vault::Credential*> by_host_;
  std::vector<const vault::Credential*> with_wildcards_;
};

}  // namespace egret::proxy
