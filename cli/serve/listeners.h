// From `serve`'s options to its listeners, and to who may use each.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "cli/policy_file.h"
#include "cli/serve/options.h"
#include "proxy/sidecar/entrance.h"

namespace egret::cli {

struct ListenerPlan {
  std::vector<proxy::Entrance> items;
  std::vector<std::string> warnings;
};

// Opens nothing. `agents` are the names of those that the gateway starts with.
Result<ListenerPlan> plan_listeners(const ServeOptions& options,
                                    std::span<const std::string> agents);

Result<proxy::OpenEntrances> open_listeners(const ListenerPlan& plan);

// The proxy listener that is the agent's own, or else the first that is shared.
std::optional<Endpoint> listener_for(std::string_view agent,
                                     std::span<const proxy::Entrance> listeners);

// Adds to a policy what the machine says, its proxies and package mirrors, and checks that the
// agent can be served at these listeners.
Status complete_for_serve(PolicyFile& policy, std::span<const proxy::Entrance> listeners);

}  // namespace egret::cli
