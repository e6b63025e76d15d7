// Signing a policy, and checking that it is signed. Both go by the policy's snapshot, and so by the
// very bytes that were parsed.
#pragma once

#include <span>
#include <string>

#include "audit/signing_key.h"
#include "cli/policy_file.h"

namespace egret::cli {

Path signature_path(const PolicyFile& policy);

// Keeps others' signatures if they are of this same version.
Status sign_policy(const PolicyFile& policy, const audit::SigningKey& key);

// The one of these public keys that has signed the policy as it is. An error names the file at
// fault.
Result<std::string> signer_among(const PolicyFile& policy, std::span<const std::string> keys);

// Fails unless each of its bases that has `signers` is satisfied.
Status check_demanded_signatures(const PolicyFile& policy);

}  // namespace egret::cli
