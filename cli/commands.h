// Every command. Each is under commands/, in the file of its name or of its kin.
#pragma once

#include "cli/command.h"

namespace egret::cli {

Command allow_command();
Command approvals_command();
Command approve_command();
Command audit_command();
Command build_command();
Command ca_command();
Command cache_command();
Command dashboard_command();
Command demo_command();
Command deny_command();
Command doctor_command();
Command env_command();
Command fleet_command();
Command health_command();
Command init_command();
Command kill_command();
Command logs_command();
Command mcp_command();
Command pack_command();
Command pins_command();
Command policy_command();
Command presets_command();
Command ps_command();
Command reload_command();
Command restart_command();
Command review_command();
Command run_command();
Command serve_command();
Command shell_command();
Command stop_command();
Command token_command();
Command trust_command();
Command unpack_command();
Command validate_command();
Command vault_command();
Command why_command();

}  // namespace egret::cli
