#include <memory>

#include "audit/exporting.h"
#include "base/environment.h"
#include "base/text.h"
#include "cli/audit_filter.h"
#include "cli/audit_proof.h"
#include "cli/audit_verify_text.h"
#include "cli/console.h"

namespace egret::cli {
namespace {

struct AuditExportOptions {
  std::string folder;
  FilterOptions filters;
};

Result<int> export_log(const AuditExportOptions& options) {
  EGRET_ASSIGN(const audit::Filter filter, options.filters.filter());
  EGRET_ASSIGN(const Path state, state_folder());
  EGRET_ASSIGN(
      const audit::Exported exported,
      audit::export_bundle(state, {filter.runs, filter.since, filter.until}, options.folder));
  if (exported.pruned != 0) {
    say("warning: it lacks {} that had been pruned", counted(exported.pruned, "file"));
  }
  for (const std::string& digest : exported.lost_policies) {
    say("warning: the log did not keep the text of the policy with the digest {}", digest);
  }

  VerifyTotals totals;
  const auto take = [&](const audit::FileReport& report) {
    totals.add(report);
    if (report.damage) say_line(remark_on(report));
  };
  EGRET_TRY(audit::verify(options.folder, take, {.keys = {exported.key}}));
  print("exported {} in {}, and {}, to {}", counted(totals.records(), "record"),
        counted(exported.files, "file"), counted(exported.policies, "policy text"),
        printable(options.folder));
  if (totals.damaged() != 0) {
    say("the log is damaged, and the bundle shows it");
    return exit_negative;
  }
  print("to check it: egret audit verify --key {} {}", exported.key,
        printable(shell_quote(options.folder)));
  return exit_success;
}

}  // namespace

Command audit_export_command() {
  const auto options = std::make_shared<AuditExportOptions>();
  std::vector<Parameter> parameters{{"FOLDER", &options->folder, "The new folder to write"}};
  for (Parameter& parameter : options->filters.parameters()) {
    for (const std::string_view name : {"--run", "--last", "--since", "--until"}) {
      if (parameter.names == name) parameters.push_back(parameter);
    }
  }
  return {.name = "export",
          .summary = "Write a signed bundle of evidence for a run or a time range",
          .parameters = std::move(parameters),
          .run = [options](const Globals&) { return export_log(*options); }};
}

}  // namespace egret::cli
