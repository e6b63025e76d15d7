#include "audit/pruning.h"

#include <algorithm>
#include <set>

#include "audit/chain_check.h"
#include "audit/chain_parts.h"
#include "audit/ledger.h"
#include "audit/own_log.h"
#include "base/text.h"

namespace egret::audit {
namespace {

struct Prunable {
  std::string name;
  std::string ended_at;
  std::uint64_t size = 0;
};

// Oldest first, and a chain's parts in their order. Adds every file's size to `total`.
Result<std::vector<Prunable>> finished_files(const OwnLog& log, std::uint64_t& total) {
  std::vector<Prunable> files;
  for (const std::string& name : log.ledger.names()) {
    if (!log.ledger.has_file(name)) continue;
    EGRET_ASSIGN(const auto file, LogFile::open(log.folder / name));
    total += file.size();
    if (file.live() || log.ledger.listing_of(name) == nullptr) continue;
    EGRET_ASSIGN(const std::string last, file.last_line());
    std::string time(Frame::of(last).value_or(Frame()).time);
    if (!files.empty() && PartName::of(files.back().name).stem == PartName::of(name).stem) {
      time = std::max(time, files.back().ended_at);  // The clock may have been set back.
    }
    files.push_back({name, std::move(time), file.size()});
  }
  std::stable_sort(files.begin(), files.end(), [](const Prunable& left, const Prunable& right) {
    return left.ended_at < right.ended_at;
  });
  return files;
}

// The entry comes first: a crash between the two leaves a file that the next pruning removes.
Status remove_chain_file(const OwnLog& log, const std::string& name, const FileReport& checked) {
  if (!log.ledger.listings.at(name).pruned) {
    EGRET_ASSIGN(auto ledger, Ledger::lock(system_disk(), log.folder));
    EGRET_TRY(ledger.enter(events::chain_pruned, checked.run, name,
                           {checked.first + checked.records - 1, checked.head}));
  }
  if (::unlink(checked.file.c_str()) == 0) return {};
  return system_error("cannot remove {}", printable(checked.file.native()));
}

}  // namespace

Status prune(const Path& state_folder, const PruneOptions& options, const PruneVisitor& report) {
  EGRET_ASSIGN(const OwnLog log, OwnLog::open(state_folder, Hold::pruning));
  EGRET_TRY(log.require_whole_ledger());
  std::uint64_t total = 0;
  EGRET_ASSIGN(const auto files, finished_files(log, total));
  const std::string before = options.before ? timestamp(*options.before) : "";

  std::set<std::string> damaged_chains;
  for (const Prunable& file : files) {
    if (file.ended_at >= before && total <= options.max_size.value_or(UINT64_MAX)) break;
    const std::string chain = PartName::of(file.name).stem;
    const std::string& run = log.ledger.listings.at(file.name).run;
    if (damaged_chains.contains(chain) || (options.is_spared && options.is_spared(run, file.name)))
      continue;
    EGRET_ASSIGN(const FileReport checked,
                 check_chain(log.folder / file.name,
                             {log.ledger.listing_of(file.name), true, log.ledger.keys}));
    if (checked.damage) {
      damaged_chains.insert(chain);
    } else {
      if (!options.dry_run) EGRET_TRY(remove_chain_file(log, file.name, checked));
      total -= file.size;
    }
    report(checked, file.size);
  }
  return {};
}

}  // namespace egret::audit
