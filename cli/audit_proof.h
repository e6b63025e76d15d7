// The subcommands of `egret audit` that prove a log, and keep it.
#pragma once

#include <memory>

#include "cli/command.h"

namespace egret::cli {

// `json` is shared with `egret audit`, which takes --json before the subcommand's name too.
Command audit_verify_command(const std::shared_ptr<bool>& json);
Command audit_head_command();
Command audit_export_command();
Command audit_prune_command();

}  // namespace egret::cli
