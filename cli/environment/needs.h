// What environment a policy needs, and whether the cache has it.
#pragma once

#include "cli/environment/cache.h"
#include "cli/environment/inputs.h"
#include "cli/policy_file.h"
#include "cli/run/options.h"

namespace egret::cli {

inline bool has_environment(const PolicyFile& policy) {
  return !policy.sandbox.runtime.empty() || policy.sandbox.build;
}

// Fails if the build names a credential that the policy lacks.
Status check_build_credentials(const PolicyFile& policy);

// One that is ready, and held.
struct Environment {
  CacheEntry entry;
  std::optional<sandbox::Image> image;  // If its files are in one.
};

struct Needs {
  // `policy` has an environment, is as it was loaded, and must outlive the result. It fails where a
  // run with these options would fail to make its plan. It writes nothing.
  static Result<Needs> of(const PolicyFile& policy, const RunOptions& options);

  const PolicyFile& policy;
  RunOptions options;  // Only those that choose the workspace, the backend and the image.
  Cache cache;
  sandbox::PlanRequest request;  // These two are the agent's, less any image's own settings.
  sandbox::SandboxPlan plan;
  ProjectFiles inputs;

  // A digest of all that it is made from, in which there is no path of this machine's.
  std::string key;

  std::string own_slot() const { return Cache::slot_for(policy.path.value_or(""), key); }
  Result<std::string> runtime_slot() const;

  std::string runtime_text() const;

  // The image that the policy or the command line names. For a container.
  Result<sandbox::Image> base_image() const;

  Result<std::optional<Environment>> find() const;
};

// The machine's architecture, as in `x86_64`.
std::string machine_architecture();

}  // namespace egret::cli
