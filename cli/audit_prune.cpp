#include <poll.h>

#include <memory>

#include "audit/pruning.h"
#include "audit/time_range.h"
#include "base/byte_size.h"
#include "base/duration.h"
#include "base/environment.h"
#include "base/text.h"
#include "cli/audit_proof.h"
#include "cli/audit_verify_text.h"
#include "cli/console.h"
#include "cli/stop_signals.h"
#include "fleet/shipment.h"

namespace egret::cli {
namespace {

struct AuditPruneOptions {
  std::optional<std::string> before;
  std::optional<std::string> max_size;
  std::optional<std::string> every;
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
  pruning.is_spared = std::bind_front(fleet::Shipment::is_pending, state);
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

// It outlives a failure, since a pod whose container has ended is not ready.
Result<int> keep_pruning(const AuditPruneOptions& options) {
  EGRET_TRY(pruning_from(options));
  const auto pause = parse_duration(*options.every);
  if (!pause || *pause < std::chrono::seconds(1) || *pause > std::chrono::hours(24))
    return error("--every takes a time from 1s to 24h, like 15m");
  EGRET_ASSIGN(const Fd stop, queue_stop_signals());
  pollfd stopped{.fd = stop.get(), .events = POLLIN};
  do {
    if (const auto pruned = prune_log(options); !pruned) say("{}", pruned.error().message);
  } while (::poll(&stopped, 1, static_cast<int>(std::chrono::milliseconds(*pause).count())) <= 0);
  return exit_success;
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
                         {"--every", &options->every, "Go on until stopped, with this pause: 15m",
                          "DURATION"},
                         {"--dry-run", &options->dry_run, "List the files, and delete nothing"}},
          .run = [options](const Globals&) {
            return options->every ? keep_pruning(*options) : prune_log(*options);
          }};
}

}  // namespace egret::cli
