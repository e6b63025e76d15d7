// Which of a project's files go into a pack, and where.
#pragma once

#include "cli/environment/needs.h"

namespace egret::cli {

struct PackedProject {
  Path policy;
  ProjectFiles files;  // Placed so that the policy's relative paths still hold.
};

// The policy's files are the very bytes that were trusted. `needs` is null if it has no
// environment. It fails if a file seems to hold a secret, and warns of what it leaves out.
Result<PackedProject> gather_project(const PolicyFile& policy, const Needs* needs);

// Whether tools keep their logins in a file of this name.
bool is_tool_settings_name(std::string_view name);

// Whether `text`, from the settings file of that name, has a word that goes with a login.
bool speaks_of_login(std::string_view name, std::string_view text);

}  // namespace egret::cli
