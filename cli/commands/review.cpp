#include <algorithm>
#include <memory>

#include "base/environment.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/review/deciding.h"
#include "cli/review/showing.h"
#include "cli/text_table.h"
#include "control/runs.h"
#include "sandbox-launcher/host_path.h"

namespace egret::cli {
namespace {

struct ReviewOptions {
  std::optional<std::string> run;
  bool json = false;
  bool patch = false;
  bool apply = false;
  bool discard = false;
  std::optional<std::string> message;
  std::vector<std::string> excepted;

  Status check() const {
    const auto chosen =
        std::ranges::count(std::array{json, patch, apply, discard, !!message}, true);
    if (chosen > 1)
      return error("give only one of --json, --patch, --apply, --discard and --commit");
    if (!run && (chosen > (json ? 1 : 0) || !excepted.empty()))
      return error("name the run; `egret review` lists those that wait");
    if (message && trim(*message).empty()) return error("--commit needs a message");
    if (discard && !excepted.empty())
      return error("--discard drops everything; leave out --except");
    return {};
  }
};

Result<int> list_reviews(const Path& state, bool as_json) {
  EGRET_ASSIGN(const auto stores, ReviewStore::all_waiting(reviews_folder(state)));
  if (stores.empty() && !as_json) say("no run's changes are waiting");
  TextTable table({{"RUN"}, {"AGENT"}, {"STATE"}, {"STARTED", 12, true}, {"WORKSPACE"}},
                  output_width());
  for (const ReviewStore& store : stores) {
    const ReviewStore::About& about = store.about();
    const std::string state_word(store.is_busy() ? "live" : name_of(about.stage));
    std::string line;
    JsonWriter(line)
        .text("run", store.run())
        .text("agent", about.agent)
        .text("state", state_word)
        .text("started", about.started)
        .text("workspace", about.workspace.native())
        .close();
    as_json ? print_line(line)
            : table.add({store.run(), about.agent, state_word, about.started, about.workspace});
  }
  table.flush();
  return exit_success;
}

// Changes outlast their run's entry in the history. A name that could mean two runs is refused,
// since the one that is applied must be the one that was read.
Result<std::string> review_named(const Path& state, const std::string& name) {
  const Path parent = reviews_folder(state);
  if (std::ranges::count(names_in(parent), name) > 0) return name;
  EGRET_ASSIGN(const auto runs, control::all_runs(state));
  const auto targets = control::targets_named(runs, name);
  EGRET_ASSIGN(auto waiting, ReviewStore::all_waiting(parent));
  std::erase_if(waiting, [&](const ReviewStore& store) {
    const auto is_it = [&store](const auto& target) { return target.run.id == store.run(); };
    return store.about().agent != name && std::ranges::none_of(targets, is_it);
  });
  if (waiting.size() == 1) return waiting.front().run();
  if (!waiting.empty()) {
    return error(R"({} runs that go by "{}" have changes; give the id of one, from `egret review`)",
                 waiting.size(), printable(name));
  }
  if (targets.empty()) {
    return error(R"(no run has the id, name or agent "{}"; `egret review` lists those that wait)",
                 printable(name));
  }
  return targets.back().run.id;
}

// To ask for what has been done already is no failure.
int tell_of_settled(const ReviewStore& store, const ReviewOptions& options) {
  using Stage = ReviewStore::Stage;
  const Stage stage = store.about().stage;
  if (stage == Stage::unchanged) {
    say("run {} changed nothing", store.run());
    return exit_success;
  }
  say("the changes of run {} have been {}", store.run(), name_of(stage));
  const bool is_too_late = options.message || options.patch ||
                           (stage == Stage::applied ? options.discard : options.apply);
  return is_too_late ? exit_negative : exit_success;
}

Result<int> show_review(const ReviewStore& store, const ReviewOptions& options) {
  EGRET_ASSIGN(const auto at_hand, take_changes_in_hand(store, options.excepted));
  bool is_whole = true;
  if (options.patch) {
    EGRET_ASSIGN(is_whole, print_patch(*at_hand));
  } else {
    EGRET_TRY(print_changes(*at_hand, options.json));
  }
  EGRET_TRY(finish_output());
  say_conflicts(at_hand->comparison);
  if (options.patch && !at_hand->comparison.conflicts.empty())
    say("the patch starts from the workspace as it is now, so it would undo that");
  if (store.is_busy()) {
    say("run {} is still going", store.run());
  } else if (!options.patch && !options.json) {
    say("next: egret review {} --patch, --apply, --commit MSG or --discard", store.run());
  }
  return is_whole ? exit_success : exit_negative;
}

Result<int> review_changes(const ReviewOptions& options) {
  EGRET_TRY(options.check());
  EGRET_ASSIGN(const Path state, state_folder());
  if (!options.run) return list_reviews(state, options.json);
  EGRET_ASSIGN(const std::string run, review_named(state, *options.run));
  const bool decides = options.apply || options.discard || options.message;
  EGRET_ASSIGN(ReviewStore store,
               ReviewStore::open(reviews_folder(sandbox::resolve(state).path) / run, decides));
  if (store.is_settled()) return tell_of_settled(store, options);
  if (!decides) return show_review(store, options);
  if (store.is_busy()) {
    say("run {0} is still going, or another `egret review` has it; see `egret stop {0}`",
        store.run());
    return exit_negative;
  }
  return options.discard ? discard_changes(store)
                         : apply_changes(store, options.excepted, options.message);
}

}  // namespace

Command review_command() {
  const auto options = std::make_shared<ReviewOptions>();
  return {
      .name = "review",
      .summary = "List, apply or discard the file changes of a run",
      .parameters = {{"RUN", &options->run,
                      "A run's id or name, or its agent's. Without it, list the runs"},
                     {"--json", &options->json, "Print one JSON object for each change or run"},
                     {"--patch", &options->patch, "Print the changes as a patch for `git apply`"},
                     {"--apply", &options->apply, "Make the changes in the workspace"},
                     {"--commit", &options->message, "Apply them, and commit them with git", "MSG"},
                     {"--discard", &options->discard, "Throw them away"},
                     {"--except", &options->excepted, "Leave out this file or folder", "PATH"}},
      .run = [options](const Globals&) { return review_changes(*options); }};
}

}  // namespace egret::cli
