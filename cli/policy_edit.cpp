#include "cli/policy_edit.h"

#include <sys/stat.h>

#include <algorithm>

#include "cli/console.h"
#include "cli/policy_reader.h"
#include "cli/sharing/narrowing.h"
#include "cli/sharing/signatures.h"
#include "cli/trust/store.h"
#include "config/list_edit.h"
#include "config/secret_shapes.h"

namespace egret::cli {
namespace {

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
  return std::ranges::count(policy.listed(policy::Verdict::allow), text, &policy::Rule::text) > 0;
}

}  // namespace

Result<std::string> rule_to_add(std::string_view typed) {
  EGRET_ASSIGN(std::string rule, policy::Policy().allow_typed(typed));
  if (const auto kind = config::kind_of_secret(rule)) {
    return error("the rule seems to hold {}, which the agent could read; write * in its place",
                 *kind);
  }
  return rule;
}

// The file is read afresh under the store's lock, and what gets trusted is made from those checked
// bytes, never read back from disk. So rivals lose no rule, and nobody's edit can slip in beside
// this one.
Result<std::optional<PolicyFile>> add_allow_rule(const Path& path, bool discovered,
                                                 const std::string& rule) {
  EGRET_ASSIGN(const Bases bases, load_bases());
  EGRET_ASSIGN(const auto store, trust::Store::open());
  std::error_code failure;
  const Path file = std::filesystem::canonical(path, failure);  // A link stays a link.
  if (failure) return errno_error(failure.value(), "cannot find " + shown_path(path));
  EGRET_ASSIGN(const std::string bytes, read_policy_bytes(file));
  EGRET_ASSIGN(PolicyFile before, parse_policy(bytes, path, discovered));
  EGRET_TRY(read_trusted_files(before, store));
  EGRET_TRY(apply_bases(before, bases));

  if (has_allow_rule(before.policy, rule)) return std::nullopt;
  if (before.policy.seal) return *before.policy.seal;
  EGRET_ASSIGN(const std::string edited,
               config::add_to_list(bytes, *before.path, shown_path(path), "allow", rule));
  EGRET_ASSIGN(PolicyFile after, parse_policy(edited, path, discovered));
  EGRET_TRY(read_referenced_files(after, [&before](const PolicyFile& so_far) -> Status {
    const trust::FileDigest& latest = so_far.snapshot.files.back();
    if (std::ranges::count(before.snapshot.files, latest) > 0) return {};
    return error("{} has just changed; try again", shown_path(latest.path));
  }));
  EGRET_TRY(apply_bases(after, bases));

  // A file that passed only because -c named it does not become safe to discover.
  EGRET_ASSIGN(const auto record, store.find(*before.path));
  const bool recorded = record && record->snapshot.files == before.snapshot.files;
  EGRET_TRY(rewrite_policy(file, edited));
  const Status saved =
      store.save(after.snapshot, recorded ? record->standing : trust::Standing::used);
  if (!saved) return needs_trust(after, "the rule was added, but " + saved.error().message);
  if (const Path signature = signature_path(after); ::access(signature.c_str(), F_OK) == 0) {
    after.warnings.push_back(fmt::format("{} no longer holds; run `egret policy sign{}` again",
                                         shown_path(signature), policy_option(after)));
  }
  return after;
}

}  // namespace egret::cli
