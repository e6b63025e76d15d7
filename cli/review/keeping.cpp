#include "cli/review/keeping.h"

#include "audit/record_encoder.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "cli/console.h"
#include "cli/review/listing.h"

namespace egret::cli {
namespace {

constexpr std::size_t max_logged_changes = 100'000;

// Writes `files` events, each with as many paths as a record's list is sure to keep.
class ChangeLog {
 public:
  ChangeLog(RunLog& log, std::string_view agent, std::string_view kind)
      : log_(log), agent_(agent), kind_(kind) {}

  void add(const ListedChange& entry) {
    paths_.push_back(entry.change->path + (entry.change->after.is_folder() ? "/" : ""));
    if (entry.source != nullptr) sources_.push_back(entry.source->path);
    append_json_string(as_json_, paths_.back() + entry.change->renamed_from);
    if (as_json_.size() > audit::max_list_size / 2) flush();
  }

  void flush() {
    if (paths_.empty()) return;
    log_.book().open(agent_).chain.append(
        "files", {{"change", kind_}, {"paths", paths_}, {"from", sources_}});
    paths_.clear();
    sources_.clear();
    as_json_.clear();
  }

 private:
  RunLog& log_;
  std::string_view agent_;
  std::string_view kind_;
  std::vector<std::string> paths_;
  std::vector<std::string> sources_;
  std::string as_json_;
};

// What the agent can have without limit comes last.
void log_changes(const std::vector<ListedChange>& listed, RunLog& log, std::string_view agent) {
  std::size_t logged = 0;
  for (const char* kind : {"modified", "replaced", "mode", "renamed", "deleted", "added"}) {
    ChangeLog events(log, agent, kind);
    for (const ListedChange& entry : listed) {
      if (entry.kind == kind && logged++ < max_logged_changes) events.add(entry);
    }
    events.flush();
  }
  if (logged <= max_logged_changes) return;
  log.book().record(agent, "files",
                    {{"omitted", static_cast<std::int64_t>(logged - max_logged_changes)}});
}

Status take_stock(ReviewStore& store, RunLog& log) {
  EGRET_ASSIGN(const auto changes, store.changes());
  EGRET_ASSIGN(const auto branches, store.branches());
  if (changes.empty() && branches.empty()) return store.advance(ReviewStore::Stage::unchanged);
  EGRET_ASSIGN(const auto written, store.written());
  const auto listed = list_changes(changes, written);
  log_changes(listed, log, store.about().agent);
  say("run {0} made {1}, which the workspace does not have yet: egret review {0}", store.run(),
      counted(listed.size() + branches.size(), "change"));
  return {};
}

}  // namespace

Result<std::optional<ReviewStore>> begin_review(const sandbox::SandboxPlan& plan,
                                                const std::string& agent) {
  const Path& folder = plan.mount_holding(plan.workspace).changes;
  if (folder.empty()) return std::nullopt;
  EGRET_ASSIGN(ReviewStore store, ReviewStore::begin(folder, plan.workspace, agent));
  return std::optional(std::move(store));
}

void end_review(std::optional<ReviewStore>& store, RunLog& log) {
  if (!store) return;
  if (const Status taken = take_stock(*store, log); !taken) {
    const std::string& cause = taken.error().message;
    say("warning: cannot list the changes of run {}: {}", store->run(), cause);
    log.book().record(store->about().agent, "files", {{"detail", std::string_view(cause)}});
  }
  store.reset();
}

}  // namespace egret::cli
