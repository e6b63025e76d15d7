#pragma once

#include <memory>

#include "cli/audit_query.h"
#include "cli/command.h"

namespace egret::cli {

// `egret audit report`: ranks what deserves a look. It shares the options of `audit`, so that a
// filter may come before or after its name.
Command audit_report_command(const std::shared_ptr<QueryOptions>& query);

}  // namespace egret::cli
