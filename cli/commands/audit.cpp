#include <memory>

#include "cli/audit_proof.h"
#include "cli/audit_query.h"
#include "cli/audit_report.h"
#include "cli/audit_sql.h"
#include "cli/commands.h"
#include "cli/fleet/access.h"

namespace egret::cli {
namespace {

// An option before a subcommand's name is the query's, and would be ignored.
Command refusing_query_options(Command command, const std::shared_ptr<QueryOptions>& query,
                               bool takes_json = false) {
  command.run = [query, takes_json, name = command.name,
                 run = command.run](const Globals& globals) -> Result<int> {
    if (*query == QueryOptions{.output = {.json = takes_json && query->output.json}}) {
      return run(globals);
    }
    return error("audit {0} takes only its own options, after \"{0}\"", name);
  };
  return command;
}

// It must not pass for the fleet's.
Command of_one_machine(Command command) {
  command.run = [name = command.name, run = command.run](const Globals& globals) -> Result<int> {
    EGRET_ASSIGN(const auto policy, fleet_policy(globals, PolicyLookup::named));
    if (!policy) return run(globals);
    return error("audit {} works on one state folder's log, and not on a fleet's; leave out -c",
                 name);
  };
  return command;
}

}  // namespace

Command audit_command() {
  const auto query = std::make_shared<QueryOptions>();
  const Command verify = audit_verify_command({query, &query->output.json});
  return {.name = "audit",
          .summary = "Show what agents did, oldest first",
          .parameters = query->parameters(),
          .run = [query](const Globals& globals) { return query_log(globals, *query); },
          .subcommands = {refusing_query_options(verify, query, true), audit_sql_command(query),
                          audit_report_command(query),
                          refusing_query_options(of_one_machine(audit_head_command()), query),
                          refusing_query_options(of_one_machine(audit_export_command()), query),
                          refusing_query_options(of_one_machine(audit_prune_command()), query)}};
}

}  // namespace egret::cli
