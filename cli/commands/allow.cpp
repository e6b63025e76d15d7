#include <sys/stat.h>

#include <algorithm>
#include <memory>

#include "base/environment.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/live/reloading.h"
#include "cli/policy_file.h"
#include "cli/policy_reader.h"
#include "cli/trust/store.h"
#include "config/list_edit.h"
#include "config/secret_shapes.h"

namespace egret::cli {
namespace {

struct AllowOptions {
  std::string rule;
  std::optional<std::string> target;
};

// Keeps the file's mode, and its owner where root edits another user's file.
Status rewrite_policy(const Path& file, std::string_view bytes) {
  struct stat info {};
  if (::stat(file.c_str(), &info) != 0 || ::access(file.c_str(), W_OK) != 0) {
    return system_error("cannot change {}", shown_path(file));
  }
  EGRET_TRY(replace_file(file, bytes, info.st_mode & 0777));
  if (::lchown(file.c_str(), info.st_uid, info.st_gid) != 0) {
    say("warning: {} could not keep its owner and group", shown_path(file));
  }
  return {};
}

bool has_allow_rule(const policy::Policy& policy, const std::string& text) {
  if (const auto name = policy::preset_name_in(text)) return policy.has_preset(*name);
  const auto& rules = policy.allow.rules();
  return std::ranges::find(rules, text, &policy::Rule::text) != rules.end();
}

// Returns the new policy, or nothing if it has the rule already. The file is read afresh under the
// store's lock, and what gets trusted is made from those checked bytes, never read back from disk.
// So rival `allow`s lose no rule, and nobody's edit can slip in beside this one.
Result<std::optional<PolicyFile>> add_allow_rule(const Path& path, bool discovered,
                                                 const std::string& rule) {
  EGRET_ASSIGN(const auto store, trust::Store::open());
  std::error_code failure;
  const Path file = std::filesystem::canonical(path, failure);  // A link stays a link.
  if (failure) return errno_error(failure.value(), "cannot find " + shown_path(path));
  EGRET_ASSIGN(const std::string bytes, read_policy_bytes(file));
  EGRET_ASSIGN(PolicyFile before, parse_policy(bytes, path, discovered));
  EGRET_TRY(read_referenced_files(before));
  EGRET_ASSIGN(const auto distrust, store.reason_to_distrust(before.snapshot, discovered));
  if (distrust) return needs_trust(before, *distrust);

  if (has_allow_rule(before.policy, rule)) return std::nullopt;
  EGRET_ASSIGN(const std::string edited,
               config::add_to_list(bytes, *before.path, shown_path(path), "allow", rule));
  EGRET_ASSIGN(PolicyFile after, parse_policy(edited, path, discovered));
  auto& digests = after.snapshot.files;
  digests.insert(digests.end(), before.snapshot.files.begin() + 1, before.snapshot.files.end());

  // A file that passed only because -c named it does not become safe to discover.
  EGRET_ASSIGN(const auto record, store.find(*before.path));
  const bool recorded = record && record->snapshot.files == before.snapshot.files;
  EGRET_TRY(rewrite_policy(file, edited));
  const Status saved =
      store.save(after.snapshot, recorded ? record->standing : trust::Standing::used);
  if (!saved) return needs_trust(after, "the rule was added, but " + saved.error().message);
  return after;
}

Result<int> apply_to_live_runs(const Path& policy) {
  EGRET_ASSIGN(const Path state, state_folder());
  EGRET_ASSIGN(auto runs, control::live_runs(state));
  std::erase_if(runs, [&policy](const control::LiveRun& run) { return !uses_policy(run, policy); });
  return reload_runs(state, runs, policy) ? exit_success : exit_negative;
}

Result<int> allow_rule(const Globals& globals, const AllowOptions& options) {
  const std::string typed = options.target ? options.rule + " " + *options.target : options.rule;
  EGRET_ASSIGN(const std::string rule, policy::Policy().allow_typed(typed));
  if (const auto kind = config::kind_of_secret(rule)) {
    return error("the rule seems to hold {}, which the agent could read; write * in its place",
                 *kind);
  }
  EGRET_ASSIGN(const Path path, require_policy(globals));
  EGRET_TRY(load_trusted_policy(globals));  // This is where the operator may be asked.
  EGRET_ASSIGN(const auto policy, add_allow_rule(path, !globals.policy_file, rule));
  if (!policy) {
    say("{} already has the rule `{}`", shown_path(path), rule);
    return apply_to_live_runs(path);
  }
  say("added `{}` to {}", rule, shown_path(path));
  for (const auto& warning : policy->warnings) say("warning: {}", warning);
  return apply_to_live_runs(path);
}

}  // namespace

Command allow_command() {
  const auto options = std::make_shared<AllowOptions>();
  return {.name = "allow",
          .summary = "Add a rule to the policy, and apply it to its live runs",
          .parameters = {{"RULE", &options->rule,
                          "[METHODS ][http://]HOST[:PORT][/PATH], or preset:NAME"},
                         {"TARGET", &options->target, "The rest, if RULE is only the methods"}},
          .run = [options](const Globals& globals) { return allow_rule(globals, *options); }};
}

}  // namespace egret::cli
