#include "cli/review/deciding.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "cli/console.h"
#include "cli/policy_file.h"
#include "cli/review/commits.h"
#include "cli/review/listing.h"
#include "sandbox-launcher/host_path.h"
#include "sandbox-launcher/review/apply.h"
#include "sandbox-launcher/review/hazards.h"

namespace egret::cli {
namespace {

namespace review = sandbox::review;

// A file that stays keeps the folders above it, and a rename is left out whole.
Status leave_out(review::Changes& changes, const std::string& typed, const Path& workspace) {
  Path path = Path(typed).lexically_normal();
  if (!path.has_filename()) path = path.parent_path();
  if (path.is_absolute()) path = path.lexically_relative(workspace);
  std::vector<Path> spared;
  for (const review::Change& change : changes) {
    if (!is_within(change.path, path) && !is_within(change.renamed_from, path)) continue;
    spared.emplace_back(change.path);
    if (!change.renamed_from.empty()) spared.emplace_back(change.renamed_from);
  }
  if (spared.empty() || typed.empty()) {
    return error("--except: the run changed nothing at {}; write a path as `egret review` lists it",
                 printable(shell_quote(typed)));
  }
  std::set<std::string> dropped(spared.begin(), spared.end());
  for (const Path& entry : spared) {
    for (Path above = entry.parent_path(); !above.empty(); above = above.parent_path()) {
      const review::Change* change = change_at(changes, above);
      if (change != nullptr && !change->after.is_folder()) dropped.insert(above);
    }
  }
  std::erase_if(changes,
                [&](const review::Change& change) { return dropped.contains(change.path); });
  return {};
}

// Trust goes by when a file changed, and these files are the agent's however late they arrive.
Status write_as_agent(const ChangesAtHand& at_hand, const std::string& draft_name) {
  const std::vector places{at_hand.real.top()};
  EGRET_TRY(note_writable_paths({}, places));
  Status applied = review::apply(at_hand.comparison, at_hand.written, at_hand.real, draft_name);
  EGRET_TRY(note_run_ended(places));
  return applied;
}

void say_what_was_applied(const ChangesAtHand& at_hand, const review::Hazards& hazards) {
  constexpr std::size_t most_named = 20;
  const auto listed = list_changes(at_hand.changes, at_hand.written);
  say("applied {} to {}", counted(listed.size(), "change"), sandbox::shown(at_hand.real.top()));
  std::size_t marked = 0;
  for (const ListedChange& entry : listed) {
    const std::string_view what = hazards.what_runs(*entry.change);
    if (!what.empty() && ++marked <= most_named)
      say("  {} runs on the host: {}", printable(entry.change->path), what);
  }
  if (marked > most_named) say("  and so do {} more", marked - most_named);
  for (const auto& branch : at_hand.branches) {
    say("kept the agent's commits on {} as the branch {}", printable(branch.first),
        printable(kept_branch_name(at_hand.run, branch.first)));
  }
}

// Returns the git that is to make the commit, if one is wanted.
Result<std::optional<HostGit>> prepare_repository(const ReviewStore& store,
                                                  const ChangesAtHand& at_hand, bool commits) {
  if (!commits && at_hand.branches.empty()) return std::nullopt;
  EGRET_ASSIGN(HostGit git, HostGit::find(at_hand.real.top()));
  if (commits) EGRET_TRY(check_commit(git, at_hand.changes));
  if (!at_hand.branches.empty()) {
    const Status kept =
        keep_branches(git, at_hand.branches, at_hand.written, at_hand.run, store.scratch_file());
    if (!kept)
      return error("cannot keep the agent's commits: {}; --except .git drops them",
                   kept.error().message);
  }
  return commits ? std::optional(std::move(git)) : std::nullopt;
}

}  // namespace

Result<std::unique_ptr<ChangesAtHand>> take_changes_in_hand(
    const ReviewStore& store, const std::vector<std::string>& excepted) {
  EGRET_ASSIGN(review::Tree real, review::Tree::open(store.about().workspace));
  EGRET_ASSIGN(review::Tree written, store.written());
  EGRET_ASSIGN(review::Changes changes, store.changes());
  // What an unfinished apply has written may be the agent's whole repository.
  EGRET_ASSIGN(review::Branches branches,
               change_at(changes, ".git") == nullptr ? store.branches() : review::Branches{});
  for (const std::string& path : excepted) {
    if (!branches.empty() && (Path(path) / "").lexically_normal() == ".git/") {
      branches.clear();
    } else {
      EGRET_TRY(leave_out(changes, path, real.top()));
    }
  }
  auto at_hand = std::make_unique<ChangesAtHand>(ChangesAtHand{
      store.run(), std::move(changes), std::move(branches), std::move(written), std::move(real)});
  const bool resumes = store.about().stage == ReviewStore::Stage::applying;
  EGRET_ASSIGN(at_hand->comparison,
               review::compare(at_hand->changes, at_hand->written, at_hand->real, resumes));
  return at_hand;
}

Result<int> apply_changes(ReviewStore& store, const std::vector<std::string>& excepted,
                          const std::optional<std::string>& commit_message) {
  EGRET_ASSIGN(const auto at_hand, take_changes_in_hand(store, excepted));
  if (!at_hand->comparison.conflicts.empty()) {
    say_conflicts(at_hand->comparison);
    say("nothing was changed; undo that, or leave those files out with --except PATH");
    return exit_negative;
  }
  const Path& workspace = store.about().workspace;
  EGRET_ASSIGN(const auto git, prepare_repository(store, *at_hand, commit_message.has_value()));
  const review::Hazards hazards(workspace);
  EGRET_TRY(store.advance(ReviewStore::Stage::applying));
  if (const Status applied = write_as_agent(*at_hand, store.about().draft_name); !applied) {
    return error("{}; some changes may have been made, and the same command goes on from there",
                 applied.error().message);
  }
  say_what_was_applied(*at_hand, hazards);
  const auto id = git ? commit_changes(*git, workspace, at_hand->changes,
                                       commit_message.value_or(""), store.scratch_file())
                      : std::string();
  EGRET_TRY(store.advance(ReviewStore::Stage::applied));
  if (!id) return error("{}, so read the changes and commit them yourself", id.error().message);
  if (git)
    say("{}", id->empty() ? "git sees no difference, so no commit was made" : "committed " + *id);
  return exit_success;
}

Result<int> discard_changes(ReviewStore& store) {
  const bool was_begun = store.about().stage == ReviewStore::Stage::applying;
  EGRET_TRY(store.advance(ReviewStore::Stage::discarded));
  say("discarded the changes of run {}{}", store.run(),
      was_begun ? "; those that had been applied stay" : "");
  return exit_success;
}

}  // namespace egret::cli
