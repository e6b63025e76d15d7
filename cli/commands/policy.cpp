#include "cli/commands.h"
#include "cli/drafting/commands.h"
#include "cli/sharing/commands.h"

namespace egret::cli {

Command policy_command() {
  return {
      .name = "policy",
      .summary = "Ask what the policy does, test it, or draft one",
      .subcommands = with_sharing_commands({policy_explain_command(), policy_test_command(),
                                            policy_suggest_command(), policy_replay_command()})};
}

}  // namespace egret::cli
