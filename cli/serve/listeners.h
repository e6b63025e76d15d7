// From `serve`'s options to its listeners, and to who may use each.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "cli/serve/options.h"
#include "proxy/sidecar/entrance.h"

namespace egret::cli {

struct ListenerPlan {
  struct Item {
    proxy::Entrance::Kind kind;
    Endpoint address;
    proxy::Door door;
  };
  std::vector<Item> items;
  std::vector<std::string> warnings;
};

// Opens nothing. `agents` are the names of those that the gateway starts with.
Result<ListenerPlan> plan_listeners(const ServeOptions& options,
                                    std::span<const std::string> agents);

Result<std::vector<proxy::Entrance>> open_listeners(const ListenerPlan& plan);

}  // namespace egret::cli
