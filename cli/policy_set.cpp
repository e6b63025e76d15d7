#include "cli/policy_set.h"

#include <algorithm>

#include "base/text.h"
#include "cli/policy_reader.h"

namespace egret::cli {
namespace {

Globals naming_only(const std::string& policy, const Globals& globals) {
  return {.policy_file = policy, .policy_files = {policy}, .debug = globals.debug};
}

// Goes by names alone. An entry that cannot be read, such as a broken link, must fail when it is
// read, and not drop out of the set.
std::vector<Path> policies_in_folder(const Path& folder, std::map<Path, Error>& flaws) {
  std::vector<Path> found;
  std::error_code failure;
  for (std::filesystem::directory_iterator entry(folder, failure), end; !failure && entry != end;
       entry.increment(failure)) {
    const Path& path = entry->path();
    if (path.filename().native().starts_with('.')) continue;
    const std::string extension = path.extension();
    if (extension == ".yaml") {
      found.push_back(path);
    } else if (iequals(extension, ".yaml") || iequals(extension, ".yml")) {
      flaws[path] =
          error("{} is not read under that name; rename it to {}.yaml, or move it elsewhere",
                shown_path(path), printable(path.stem().native()));
    }
  }
  if (failure) {
    flaws[folder] = errno_error(failure.value(), "cannot list the folder " + shown_path(folder));
  } else if (found.empty() && flaws.empty()) {
    flaws[folder] = error("the folder {} has no *.yaml file; put one policy there for each agent",
                          shown_path(folder));
  }
  std::ranges::sort(found);
  return found;
}

}  // namespace

PolicyListing list_policies(const Globals& globals) {
  PolicyListing listing;
  for (const std::string& name : globals.policy_files) {
    const auto named = require_policy(naming_only(name, globals));
    if (!named) listing.flaws[name] = named.error();
    if (!named) continue;
    std::error_code ignored;
    const bool is_folder = std::filesystem::is_directory(*named, ignored);
    for (Path& path : is_folder ? policies_in_folder(*named, listing.flaws) : std::vector{*named}) {
      const auto same = [&](const Path& other) { return other.lexically_relative(path) == "."; };
      if (std::ranges::none_of(listing.paths, same)) listing.paths.push_back(std::move(path));
    }
  }
  return listing;
}

Result<std::vector<Path>> policy_paths(const Globals& globals) {
  if (globals.policy_files.empty()) {
    EGRET_ASSIGN(Path nearest_policy, require_policy(globals));
    return std::vector{std::move(nearest_policy)};
  }
  PolicyListing listing = list_policies(globals);
  if (!listing.flaws.empty()) return listing.flaws.begin()->second;
  return std::move(listing.paths);
}

Result<std::vector<PolicyFile>> load_trusted_policies(const Globals& globals) {
  EGRET_ASSIGN(const auto paths, policy_paths(globals));
  std::vector<PolicyFile> policies;
  for (const Path& path : paths) {
    EGRET_ASSIGN(PolicyFile policy,
                 load_trusted_policy(globals.policy_file ? naming_only(path, globals) : globals));
    const auto twin = std::ranges::find(policies, policy.agent, &PolicyFile::agent);
    if (twin != policies.end()) {
      return error("{} and {} are both for the agent \"{}\"; give each a `name` of its own",
                   shown_path(*twin->path), shown_path(*policy.path), printable(policy.agent));
    }
    policies.push_back(std::move(policy));
  }
  return policies;
}

}  // namespace egret::cli
