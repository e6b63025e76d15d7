#pragma once

#include <memory>
#include <string>
#include <vector>

#include "policy/policy.h"
#include "proxy/pipeline/stage.h"
#include "vault/credential.h"

namespace egret::tls {
class ExtraRoots;
}  // namespace egret::tls

namespace egret::proxy {

// An immutable snapshot of everything that applies to one agent's requests. A request keeps the
// snapshot that it began with.
struct Agent {
  Agent(std::string called, policy::Policy rules, std::vector<vault::Credential> loaded,
        std::shared_ptr<const tls::ExtraRoots> trusted);
  Agent(const Agent&) = delete;
  Agent& operator=(const Agent&) = delete;

  const std::string name;
  const policy::Policy policy;
  const std::vector<vault::Credential> credentials;
  const std::shared_ptr<const tls::ExtraRoots> roots;
  const Stages stages;
};

}  // namespace egret::proxy
