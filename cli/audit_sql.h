#pragma once

#include <memory>

#include "cli/audit_query.h"
#include "cli/command.h"

namespace egret::cli {

// `egret audit sql`. It shares `audit`'s options, which may come before or after its name.
Command audit_sql_command(const std::shared_ptr<QueryOptions>& options);

}  // namespace egret::cli
