#include "cli/audit_sql.h"

#include "audit/index/views.h"
#include "cli/audit_source.h"

namespace egret::cli {
namespace {

Result<int> answer_sql(const Globals& globals, const std::string& query,
                       const QueryOptions& options) {
  if (options != QueryOptions{.filters = {.log = options.filters.log}, .output = options.output}) {
    return error("audit sql takes only --log, --json, --csv and --wide; filter with WHERE");
  }
  EGRET_TRY(options.output.check());
  EGRET_ASSIGN(const auto log, LogSource::open(options.filters, globals, {}));
  bool printed = false;
  const auto work = [&](audit::index::Index& index) -> Status {
    EGRET_ASSIGN(auto rows, read_only_query(index, query));
    EGRET_TRY(options.output.print_rows(rows, printed));
    warn_of_unreadable_lines(index.unreadable_lines({}));
    return {};
  };
  EGRET_TRY(log.use_any_index(work, printed));
  return exit_success;
}

}  // namespace

Command audit_sql_command(const std::shared_ptr<QueryOptions>& options) {
  const auto query = std::make_shared<std::string>();
  auto parameters = options->output.parameters();
  parameters.insert(parameters.begin(),
                    {{"QUERY", query.get(),
                      "One SELECT over events, requests, credential_uses, findings or runs"},
                     options->filters.log_parameter()});
  return {.name = "sql",
          .summary = "Ask the log a question in read-only SQL",
          .parameters = std::move(parameters),
          .run = [options, query](const Globals& globals) {
            return answer_sql(globals, *query, *options);
          }};
}

}  // namespace egret::cli
