#include <memory>

#include "cli/audit_query.h"
#include "cli/audit_report.h"
#include "cli/audit_sql.h"
#include "cli/audit_verify.h"
#include "cli/commands.h"

namespace egret::cli {
namespace {

struct AuditOptions {
  QueryOptions query;
  std::optional<std::string> verify_path;
};

Result<int> verify_whole_log(const AuditOptions& options) {
  if (options.query != QueryOptions{.output = {.json = options.query.output.json}}) {
    return error("audit verify takes only a PATH and --json");
  }
  return verify_log(options.verify_path, options.query.output.json);
}

}  // namespace

Command audit_command() {
  const auto options = std::make_shared<AuditOptions>();
  const Parameter json = options->query.output.json_parameter();

  const Command verify{
      .name = "verify",
      .summary = "Check that the log has not been changed",
      .parameters = {{"PATH", &options->verify_path, "A log's folder, or one of its files"}, json},
      .run = [options](const Globals&) { return verify_whole_log(*options); }};
  return {.name = "audit",
          .summary = "Show what agents did, oldest first",
          .parameters = options->query.parameters(),
          .run = [options](const Globals&) { return query_log(options->query); },
          .subcommands = {verify, audit_sql_command({options, &options->query}),
                          audit_report_command({options, &options->query})}};
}

}  // namespace egret::cli
