#include "cli/audit_source.h"

#include "cli/console.h"
#include "cli/fleet/access.h"
#include "cli/progress_line.h"

namespace egret::cli {
namespace {

using audit::index::Index;

class IndexingLine {
 public:
  void operator()(audit::index::Step step, std::int64_t done, std::int64_t total) {
    const std::int64_t percent = total > 0 ? done * 100 / total : 0;
    switch (step) {
      case audit::index::Step::waiting:
        return line_.show("egret: waiting for another query's index");
      case audit::index::Step::reading:
        return line_.show(fmt::format("egret: indexing the log: {}%", percent));
      case audit::index::Step::sorting:
        return line_.show(fmt::format("egret: sorting the index: {}%", percent));
    }
  }

 private:
  ProgressLine line_;
};

Result<std::unique_ptr<Index>> open_kept_index(const Path& home, Index::Start start) {
  IndexingLine line;
  return Index::open(home, std::ref(line), start);
}

Result<std::unique_ptr<Index>> make_temporary_index(const Path& home) {
  IndexingLine line;
  return Index::temporary(home, std::ref(line));
}

}  // namespace

Result<LogSource> LogSource::open(const FilterOptions& options, const Globals& globals,
                                  audit::Filter wanted) {
  EGRET_ASSIGN(auto fleet,
               options.log ? std::shared_ptr<const FleetAccess>() : FleetAccess::open(globals));
  if (fleet) EGRET_TRY(fleet->warn_of_silence());
  return open(options, std::move(fleet), std::move(wanted));
}

Result<LogSource> LogSource::open(const FilterOptions& options,
                                  std::shared_ptr<const FleetAccess> fleet, audit::Filter wanted) {
  LogSource source;
  EGRET_ASSIGN(source.home_, options.log_home());
  source.is_ours_ = !options.log;
  if (options.log || !fleet) return source;
  EGRET_TRY(fleet->log->refresh(wanted));
  source.home_ = fleet->log->home();
  source.fleet_ = std::move(fleet);
  source.wanted_ = std::move(wanted);
  return source;
}

Result<bool> LogSource::use_kept_index(const Work& work, const bool& printed) const {
  if (!is_ours_) return false;
  if (fleet_ && std::exchange(has_been_used_, true)) EGRET_TRY(fleet_->log->refresh(wanted_));
  Status outcome;
  for (const auto start : {Index::Start::from_kept, Index::Start::afresh}) {
    const auto index = open_kept_index(home_, start);
    if (!index) {
      say("warning: cannot keep an index of the log: {}", index.error().message);
      if (!printed) return false;
      return index.error();
    }
    if (start == Index::Start::afresh && printed) {
      return error("{}; it has been rebuilt, so ask again", outcome.error().message);
    }
    outcome = work(**index);
    if (outcome) return true;
    if (outcome.error().code != audit::index::stale_code) break;
  }
  return outcome.error();
}

Status LogSource::use_any_index(const Work& work, const bool& printed) const {
  EGRET_ASSIGN(const bool done, use_kept_index(work, printed));
  if (done) return {};
  const auto index = make_temporary_index(home_);
  if (!index) return error("cannot index the log: {}", index.error().message);
  return work(**index);
}

}  // namespace egret::cli
