#pragma once

#include "control/runs.h"

namespace egret::cli {

struct Answered {
  control::Message request;  // As it was shown.
  std::string rule;          // For `always`: what was added to
  Path policy;               // this file.
  std::vector<std::string> warnings;
};

// Answers a held request with `once`, `run`, `always` or `deny`. It prints and asks nothing. An
// error's code is ENOENT for an unknown id, EALREADY for a request that waits no longer, EINVAL for
// a choice that it does not have, and EPERM for a rule that cannot be added. An error changes
// nothing, unless it says that the rule was added.
Result<Answered> answer_request(const Path& state_folder, std::string_view id,
                                std::string_view choice, const control::Actor& actor);

}  // namespace egret::cli
