#pragma once

#include "cli/live/live_agents.h"
#include "cli/review/store.h"
#include "cli/run/detachment.h"
#include "cli/run/options.h"
#include "sandbox-launcher/sandbox.h"
#include "tls-mitm/authority.h"

namespace egret::cli {

// Everything that a run needs, with its sandbox in the making.
struct Preparation {
  PolicyFile policy;
  Path state_folder;
  sandbox::SandboxPlan plan;
  LiveAgents agents;
  tls::Authority authority;
  std::unique_ptr<sandbox::HelperProcess> helper;
  std::string id;
  std::optional<ReviewStore> review;

  const std::shared_ptr<const proxy::Agent>& agent() const {
    return agents.entries().front().agent;
  }
};

// A detached run leaves the terminal here, once nothing is left to ask or warn of. For any other,
// `detachment` is null.
Result<Preparation> prepare_run(PolicyFile policy, const RunOptions& options,
                                Detachment* detachment);

}  // namespace egret::cli
