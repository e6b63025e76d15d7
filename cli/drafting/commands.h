// The subcommands of `egret policy` that put questions to a policy, or draft one.
#pragma once

#include "cli/command.h"

namespace egret::cli {

Command policy_explain_command();
Command policy_test_command();
Command policy_suggest_command();
Command policy_replay_command();

}  // namespace egret::cli
