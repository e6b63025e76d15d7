// What a policy says that its environment is made of: `sandbox.runtime` and `sandbox.build`.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "config/node.h"

namespace egret::sandbox {

struct BuildRecipe {
  std::string script;
  config::Node section;  // As it was written. If it is a map, the rules are in it, and are valid.
  std::vector<std::string> credentials;
  std::optional<std::vector<Path>> inputs;  // Relative to the workspace. A name may hold `*`.
  std::vector<std::pair<std::string, std::string>> env;
  std::chrono::seconds timeout = std::chrono::minutes(30);
};

// Packages as conda names them, such as `nodejs=22`, sorted. None can be taken for an option.
Result<std::vector<std::string>> read_runtime(const config::Node& node);

// All but `env`, which is read as the sandbox's own is.
Result<std::optional<BuildRecipe>> read_build(const config::Node& node);

}  // namespace egret::sandbox
