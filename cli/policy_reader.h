// From a policy's bytes to what they say. Knows nothing of trust.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/file.h"
#include "cli/policy_file.h"
#include "cli/sharing/includes.h"

namespace egret::cli {

// `path` as messages give it: relative, if it is in or below the current folder.
std::string shown_path(const Path& path);

// An agent's default name.
std::string agent_named_after(const Path& folder);

// A regular file's contents. A pipe or a device is an error, and is never waited for.
Result<std::string> read_policy_bytes(const Path& path);

// Checks every section of `bytes`, the contents of the absolute path `named_as`. Opens no file that
// the policy names, so the result is incomplete until read_referenced_files() has run.
// `check_keys` takes the place of the check on a project's top-level keys.
Result<PolicyFile> parse_policy(std::string bytes, const Path& named_as, bool discovered,
                                const std::function<Status(const config::Node&)>& check_keys = {});

// Reads the files that the policy refers to, other than secret sources: what it includes, and then
// its `ca_file`.
Status read_referenced_files(PolicyFile& policy, const Vetting& vet = {});
Status read_ca_file(PolicyFile& policy);

// Finds conflicts between sections. It is due again when other files have added to them.
Status check_sections_together(const PolicyFile& file);

// A missing version passes.
Status check_policy_version(const config::Node& root);

// For the bytes of a file that the agent can read, and that messages call `name`.
std::vector<std::string> warn_of_typed_secrets(std::string_view bytes, const std::string& name);

}  // namespace egret::cli
