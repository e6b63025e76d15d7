#include "cli/policy_file.h"

#include <sys/stat.h>

#include "base/environment.h"
#include "base/text.h"
#include "cli/console.h"
#include "cli/policy_reader.h"
#include "cli/sharing/narrowing.h"
#include "cli/sharing/signatures.h"
#include "cli/trust/review.h"
#include "cli/trust/store.h"

namespace egret::cli {
namespace {

Result<Path> starting_folder() {
  std::error_code failure;
  Path here = std::filesystem::current_path(failure);
  if (failure) return errno_error(failure.value(), "cannot find the current folder");
  return here;
}

// A broken link counts: passing over it would quietly apply another policy, or none.
bool has_entry(const Path& path) {
  struct stat info {};
  return ::lstat(path.c_str(), &info) == 0;
}

Result<PolicyFile> parse_policy_at(const Path& path, bool discovered) {
  EGRET_ASSIGN(std::string bytes, read_policy_bytes(path));
  return parse_policy(std::move(bytes), path, discovered);
}

// A policy beside what the store says of it, both read under one lock so that a concurrent
// `egret allow` is seen either whole or not at all.
struct Examined {
  PolicyFile policy;
  std::optional<std::string> distrust;
  trust::Snapshot accepted;
};

// No file is opened on an untrusted one's word, except to put it before the operator.
Result<Examined> examine_policy(const Path& path, bool discovered, bool can_ask) {
  EGRET_ASSIGN(const auto store, trust::Store::open());
  EGRET_ASSIGN(PolicyFile policy, parse_policy_at(path, discovered));
  if (!can_ask) {
    EGRET_TRY(read_trusted_files(policy, store));
    return Examined{.policy = std::move(policy)};
  }
  EGRET_TRY(read_referenced_files(policy));
  EGRET_ASSIGN(const auto distrust, store.reason_to_distrust(policy.snapshot, policy.discovered));
  if (!distrust) return Examined{.policy = std::move(policy)};
  EGRET_ASSIGN(const auto record, store.find(*policy.path));
  return Examined{std::move(policy), distrust, record ? record->snapshot : trust::Snapshot{}};
}

Result<PolicyFile> ask_for_trust(Examined examined) {
  PolicyFile& policy = examined.policy;
  if (!examined.distrust) return std::move(policy);
  say("{}:", *examined.distrust);
  trust::show_lines(trust::describe_changes(examined.accepted, policy.snapshot));
  if (!trust::confirm("Trust this policy?")) {
    return error("{} stays untrusted, and nothing was done", shown_path(policy.snapshot.named_as));
  }
  EGRET_ASSIGN(const auto store, trust::Store::open());
  EGRET_TRY(store.save(policy.snapshot, trust::Standing::trusted));
  return std::move(policy);
}

Status apply_bases_in_force(PolicyFile& policy) {
  EGRET_ASSIGN(Bases bases, load_bases());
  return apply_bases(policy, std::move(bases));
}

// Whatever is run passes through here, with a policy file or without.
Status submit_to_bases(PolicyFile& policy) {
  EGRET_TRY(apply_bases_in_force(policy));
  EGRET_TRY(check_demanded_signatures(policy));
  if (policy.policy.seal) policy.files.push_back(signature_path(policy));
  return {};
}

}  // namespace

Result<std::optional<Path>> find_policy(const Globals& globals) {
  if (globals.policy_file && globals.policy_file->empty()) return error("-c needs a file's name");
  if (globals.policy_file && globals.policy_file->starts_with('/')) {
    return Path(*globals.policy_file);
  }
  EGRET_ASSIGN(Path folder, starting_folder());
  if (globals.policy_file) return folder / *globals.policy_file;
  for (;; folder = folder.parent_path()) {
    if (has_entry(folder / policy_file_name)) return folder / policy_file_name;
    if (const Path misnamed = folder / "egret.yml"; has_entry(misnamed)) {
      return error("{} is not read under that name; rename it to {}, or name it with -c",
                   shown_path(misnamed), policy_file_name);
    }
    if (!folder.has_relative_path()) return std::nullopt;
  }
}

Result<Path> require_policy(const Globals& globals) {
  EGRET_ASSIGN(const auto path, find_policy(globals));
  if (path) return *path;
  return error("there is no {} here or in a parent folder; run `egret init`, or name one with -c",
               policy_file_name);
}

Result<PolicyFile> load_untrusted_policy(const Globals& globals) {
  EGRET_ASSIGN(PolicyFile policy, load_policy_alone(globals));
  EGRET_TRY(apply_bases_in_force(policy));
  return policy;
}

Result<PolicyFile> load_policy_alone(const Globals& globals) {
  EGRET_ASSIGN(const Path path, require_policy(globals));
  EGRET_ASSIGN(PolicyFile policy, parse_policy_at(path, !globals.policy_file));
  EGRET_TRY(read_referenced_files(policy));
  return policy;
}

std::string policy_option(const PolicyFile& policy) {
  if (!policy.path || policy.discovered) return "";
  return " -c " + shell_quote(shown_path(policy.snapshot.named_as));
}

Error needs_trust(const PolicyFile& policy, std::string_view reason) {
  return error("{}; read it, then run `egret trust{}`", reason, policy_option(policy));
}

Status read_trusted_files(PolicyFile& policy, const trust::Store& store) {
  const auto vet = [&store](const PolicyFile& so_far) -> Status {
    EGRET_ASSIGN(const auto reason, store.reason_to_distrust(so_far.snapshot, so_far.discovered));
    return reason ? needs_trust(so_far, *reason) : Status();
  };
  EGRET_TRY(vet(policy));
  return read_referenced_files(policy, vet);
}

Status check_trust(const PolicyFile& policy) {
  EGRET_ASSIGN(const auto store, trust::Store::open());
  EGRET_ASSIGN(const auto reason, store.reason_to_distrust(policy.snapshot, policy.discovered));
  if (reason) return needs_trust(policy, *reason);
  return check_demanded_signatures(policy);
}

Result<PolicyFile> load_trusted_policy(const Globals& globals) {
  EGRET_ASSIGN(const auto path, find_policy(globals));
  if (!path) {
    EGRET_ASSIGN(const Path here, starting_folder());
    PolicyFile none{.agent = agent_named_after(here)};
    EGRET_TRY(submit_to_bases(none));
    return none;
  }
  return load_trusted_policy_at(*path, !globals.policy_file, trust::can_confirm());
}

Result<PolicyFile> load_trusted_policy_at(const Path& named_as, bool discovered, bool can_ask) {
  EGRET_ASSIGN(Examined examined, examine_policy(named_as, discovered, can_ask));
  EGRET_TRY(submit_to_bases(examined.policy));
  return ask_for_trust(std::move(examined));
}

Result<PolicyFile> load_unsigned_policy_at(const Path& named_as, bool discovered, bool can_ask) {
  EGRET_ASSIGN(Examined examined, examine_policy(named_as, discovered, can_ask));
  EGRET_TRY(apply_bases_in_force(examined.policy));
  return ask_for_trust(std::move(examined));
}

Result<PolicyFile> load_policy_to_sign(const Globals& globals) {
  EGRET_ASSIGN(const Path path, require_policy(globals));
  EGRET_ASSIGN(Examined examined, examine_policy(path, !globals.policy_file, trust::can_confirm()));
  return ask_for_trust(std::move(examined));
}

Result<trust::WriteHistory> earlier_writes() {
  EGRET_ASSIGN(const Path state, state_folder());
  if (::access(state.c_str(), F_OK) != 0 && errno == ENOENT) return trust::WriteHistory{};
  EGRET_ASSIGN(const auto store, trust::Store::open());
  return store.history();
}

bool agent_may_have_written(const Path& file) {
  const auto store = trust::Store::open();
  const auto history = store ? store->history() : store.error();
  return !history || history->may_have_written(file);
}

bool agent_could_write_in(const Path& folder) {
  const auto store = trust::Store::open();
  const auto history = store ? store->history() : store.error();
  std::error_code failure;
  const Path real = std::filesystem::weakly_canonical(folder, failure);
  return !history || history->may_have_linked(folder) || history->has_held(failure ? folder : real);
}

Status note_writable_paths(const PolicyFile& policy, const std::vector<Path>& paths) {
  EGRET_ASSIGN(const auto store, trust::Store::open());
  if (policy.path && !policy.discovered) {
    EGRET_ASSIGN(const auto record, store.find(*policy.path));
    // If this version now needs trust, a newer one was accepted since it was read, and that stays.
    EGRET_ASSIGN(const auto outdated, store.reason_to_distrust(policy.snapshot, false));
    if (!record || (record->snapshot.files != policy.snapshot.files && !outdated)) {
      EGRET_TRY(store.save(policy.snapshot, trust::Standing::used));
    }
  }
  return store.run_started(paths);
}

Status note_run_ended(const std::vector<Path>& paths) {
  EGRET_ASSIGN(const auto store, trust::Store::open());
  return store.run_ended(paths);
}

}  // namespace egret::cli
