#include "proxy/agent.h"

#include "proxy/stage/ignored_upgrade.h"
#include "proxy/stage/method_override.h"
#include "proxy/stage/phantom_swap.h"

namespace egret::proxy {
namespace {

// The stage list. Stages of one hook run in this order.
Stages make_stages(const std::vector<vault::Credential>& credentials) {
  const auto swap = std::make_shared<PhantomSwap>(credentials);
  return {
      .inspectors = {std::make_shared<MethodOverride>(), swap},
      .injectors = {swap},
      .filters = {std::make_shared<IgnoredUpgrade>()},
  };
}

}  // namespace

Agent::Agent(std::string called, policy::Policy rules, std::vector<vault::Credential> loaded,
             std::shared_ptr<const tls::ExtraRoots> trusted)
    : name(std::move(called)),
      policy(std::move(rules)),
      credentials(std::move(loaded)),
      roots(std::move(trusted)),
      stages(make_stages(credentials)) {}

}  // namespace egret::proxy
