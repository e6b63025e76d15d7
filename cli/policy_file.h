// Finding, trusting and reading the policy file.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "audit/chain_writer.h"
#include "base/file.h"
#include "cli/command.h"
#include "cli/trust/snapshot.h"
#include "cli/trust/write_history.h"
#include "control/alerts/settings.h"
#include "fleet/settings.h"
#include "mirrors/survey.h"
#include "policy/policy.h"
#include "sandbox-launcher/commands/rules.h"
#include "sandbox-launcher/settings.h"
#include "vault/credential.h"

namespace egret::cli {

struct BasePolicy;

namespace trust {
class Store;
}  // namespace trust

// Everything that a policy file says. With no file, every section is at its default. Once it is
// loaded, that takes in the files that it includes and the base policies.
struct PolicyFile {
  std::optional<Path> path;  // Absolute.
  bool discovered = false;   // Found by looking, not named with -c.
  std::string digest;        // SHA-256, in hex, of the bytes that were read: see includes.h.
  config::Node document;
  std::vector<std::shared_ptr<const BasePolicy>> bases;  // The machine's first.

  std::string agent;
  std::vector<std::string> command;
  policy::Policy policy;
  std::vector<vault::CredentialSpec> credentials;
  sandbox::Settings sandbox;
  std::string sandbox_outline;  // Tells whether that section has changed.
  sandbox::commands::Rules commands;
  audit::Settings audit;
  control::AlertSettings alerts;
  std::optional<fleet::Settings> fleet;
  std::vector<mirrors::Findings> mirrors;  // Empty until add_preset_mirrors().

  std::string upstream_ca;  // The contents of `upstream.ca_file`, as they were trusted.
  std::vector<Path> files;  // The policy file and those it refers to, less secret sources.
  std::vector<std::string> warnings;

  trust::Snapshot snapshot;  // What was read, for the trust store.

  std::optional<Path> fleet_key_file() const { return fleet ? fleet->key_file : std::nullopt; }
};

inline constexpr std::string_view policy_file_name = "egret.yaml";

// The file named with -c, or the nearest egret.yaml, as an absolute path.
Result<std::optional<Path>> find_policy(const Globals& globals);

// The same, and an error if there is none.
Result<Path> require_policy(const Globals& globals);

// That policy, checked for mistakes. It may be untrusted or unsigned, so nothing may be done on its
// word.
Result<PolicyFile> load_untrusted_policy(const Globals& globals);

// The same with no base policy, for what concerns only its own files. Never run it.
Result<PolicyFile> load_policy_alone(const Globals& globals);

// And that once it is trusted, which may take asking.
Result<PolicyFile> load_policy_to_sign(const Globals& globals);

// Reads the files that a freshly parsed policy refers to, and stops at the first that needs trust,
// starting with the policy's own.
Status read_trusted_files(PolicyFile& policy, const trust::Store& store);

// Fails if a run would not use `policy` without the operator's word or a signature. Never asks.
Status check_trust(const PolicyFile& policy);

// What a suggested command needs in order to mean this policy: ` -c FILE`, or nothing.
std::string policy_option(const PolicyFile& policy);

// `reason`, and the command that gives that word.
Error needs_trust(const PolicyFile& policy, std::string_view reason);

// The policy for a run: the one named with -c, or the nearest egret.yaml, or else an empty one.
// Fails unless it is valid, trusted, and signed if a base policy demands that. On a terminal it may
// show what changed and ask.
Result<PolicyFile> load_trusted_policy(const Globals& globals);

// The same for the file at the absolute path `named_as`. Asks only if `can_ask`.
Result<PolicyFile> load_trusted_policy_at(const Path& named_as, bool discovered, bool can_ask);

// The same, signed or not, to try an edit before it is signed. Never run it.
Result<PolicyFile> load_unsigned_policy_at(const Path& named_as, bool discovered, bool can_ask);

// Where runs could write, and when. Makes no state folder.
Result<trust::WriteHistory> earlier_writes();

// Whether a run may have made, changed or moved this file, or a link to it. In doubt, yes.
bool agent_may_have_written(const Path& file);

// Whether any run could ever write in this folder, or has made a link on the way to it. In doubt,
// yes.
bool agent_could_write_in(const Path& folder);

// Notes, before a run starts, that its agent can write these places. A policy in one of them needs
// trust again if it changes, even when it is named with -c.
Status note_writable_paths(const PolicyFile& policy, const std::vector<Path>& paths);

// Notes that the run is over: call it with the same paths, once nothing of the sandbox is alive.
// Without this call the run counts as going on, and any new policy in those places needs trust.
Status note_run_ended(const std::vector<Path>& paths);

}  // namespace egret::cli
