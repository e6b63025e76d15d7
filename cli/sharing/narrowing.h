// Putting a project's policy under the base policies.
#pragma once

#include "cli/sharing/base_policy.h"

namespace egret::cli {

// For a policy whose own files have all been read, or for the lack of one. Fails if it uses a
// setting that a base denies. Signatures are not looked at.
Status apply_bases(PolicyFile& project, Bases bases);

}  // namespace egret::cli
