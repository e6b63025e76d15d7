#include <memory>

#include "audit/pruning.h"
#include "audit/time_range.h"
#include "base/byte_size.h"
#include "base/environment.h"
#include "base/text.h"
#include "cli/audit_proof.h"
#include "cli/audit_verify_text.h"
#include "cli/console.h"
#include "fleet/shipment.h"

namespace egret::cli {
namespace {

struct AuditPruneOptions {
  std::optional<std::string> before;
  std::optional<std::string> max_size;
  bool dry_run = false;
};

Result<audit::PruneOptions> pruning_from(const AuditPruneOptions& options) {
  if (!options.before && !options.max_size) {
    return error("say what to prune: --before 30d, or --max-size 2GiB");
  }
  audit::PruneOptions pruning{.dry_run = options.dry_run};
  if (options.before) {
    const auto range = audit::parse_time(*options.before, audit::current_time());
    if (!range) return error("--before: {}", range.error().message);
    pruning.before = range->first;
  }
  if (options.max_size) {
    const auto size = parse_byte_size(*options.max_size);
    if (!size) return error("--max-size: {}", size.error().message);
    pruning.max_size = *size;
  }
  return pruning;
}

Result<int> prune_log(const AuditPruneOptions& options) {
  EGRET_ASSIGN(audit::PruneOptions pruning, pruning_from(options));
  EGRET_ASSIGN(const Path state, state_folder());
  pruning.spared_runs = fleet::Shipment::all_unfinished(state);
  std::size_t files = 0;
  std::size_t records = 0;
  std::uint64_t bytes = 0;
  bool kept_damage = false;
  const auto take = [&](const audit::FileReport& file, std::uint64_t size) {
    if (file.damage) {
      say("kept {}", remark_on(file));
      kept_damage = true;
      return;
    }
    print_line(printable(file.file.native()));
    ++files;
    records += file.records;
    bytes += size;
  };
  EGRET_TRY(audit::prune(state, pruning, take));
  say("{} {}: {}, {}", options.dry_run ? "would prune" : "pruned", counted(files, "file"),
      counted(records, "record"), counted(bytes, "byte"));
  return kept_damage ? exit_negative : exit_success;
}

}  // namespace

Command audit_prune_command() {
  const auto options = std::make_shared<AuditPruneOptions>();
  return {.name = "prune",
          .summary = "Delete the log's old files, and keep the rest verifiable",
          .parameters = {{"--before", &options->before,
                          "Files that end before this time: 30d, 2026-01-31", "TIME"},
                         {"--max-size", &options->max_size,
                          "The oldest files, until the rest fit in this: 2GiB", "SIZE"},
                         {"--dry-run", &options->dry_run, "List the files, and delete nothing"}},
          .run = [options](const Globals&) { return prune_log(*options); }};
}

}  // namespace egret::cli
