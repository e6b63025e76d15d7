// An administrator's policy, which every other on the machine can only narrow.
#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "cli/policy_file.h"

namespace egret::cli {

// In a folder of its own, since the service takes each /etc/egret/*.yaml for an agent.
inline constexpr std::string_view machine_base_file = "/etc/egret/base/policy.yaml";

// Names a base that applies beside the machine's, never in its place.
inline constexpr std::string_view base_variable = "EGRET_BASE_POLICY";

struct BasePolicy {
  PolicyFile file;
  std::vector<std::string> signers;        // Public keys. If there are any, one must have signed.
  std::set<std::string_view> denied_keys;  // Of `project_settings`.

  std::string name() const;  // Its path, for a message.

  // One line: its path, its digest and what it does.
  std::string summary() const;
};

using Bases = std::vector<std::shared_ptr<const BasePolicy>>;

// Checks what the file at this absolute path says, but not who can write it.
Result<BasePolicy> read_base(const Path& path);

// Those in force, the machine's first. It may open the trust store, so none may be open.
Result<Bases> load_bases();

// Whether both were read from the same bytes.
bool are_same_bases(const Bases& left, const Bases& right);

}  // namespace egret::cli
