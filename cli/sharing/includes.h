// `include`: the files of rules that a policy shares with others.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "cli/policy_file.h"

namespace egret::cli {

inline constexpr std::size_t max_include_depth = 8;
inline constexpr std::size_t max_included_files = 64;
inline constexpr std::size_t max_included_bytes = std::size_t{8} * 1024 * 1024;

// Called when a file's digest has joined the snapshot, and before anything is made of its bytes.
using Vetting = std::function<Status(const PolicyFile&)>;

// Adds to a freshly parsed policy the rules of all that it includes, and returns those documents.
// If there are any, its digest becomes that of a list of its own file's digest and theirs.
Result<std::vector<config::Node>> read_includes(PolicyFile& policy, const Vetting& vet = {});

// By their digests: the policy's text, those that it includes, and that list if there is one.
std::map<std::string, std::string> texts_of_policy(const PolicyFile& policy);

}  // namespace egret::cli
