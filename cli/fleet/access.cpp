#include "cli/fleet/access.h"

#include "base/environment.h"
#include "base/text.h"
#include "cli/console.h"
#include "cli/password.h"
#include "cli/policy_set.h"
#include "cli/trust/review.h"
#include "fleet/verifier.h"
#include "proxy/limits.h"
#include "vault/sources.h"

namespace egret::cli {

// A nearby policy that cannot be read is no reason for these commands to fail, unless it has a
// fleet.
Result<std::optional<PolicyFile>> fleet_policy(const Globals& globals, PolicyLookup lookup) {
  if (!globals.policy_file && lookup == PolicyLookup::named) return std::nullopt;
  Globals chosen = globals;
  if (globals.policy_file) {
    EGRET_ASSIGN(const auto paths, policy_paths(globals));
    if (!paths.empty()) chosen.policy_file = paths.front();
  }
  const auto unchecked = load_policy_alone(chosen);
  if (!unchecked && lookup == PolicyLookup::named)
    return error("{}; without -c, this works on this machine alone", unchecked.error().message);
  if (!unchecked && globals.policy_file) return unchecked.error();
  if (!unchecked || !unchecked->fleet) return std::nullopt;
  EGRET_ASSIGN(PolicyFile policy,
               load_unsigned_policy_at(unchecked->snapshot.named_as, unchecked->discovered,
                                       trust::can_confirm()));
  return policy.fleet ? std::optional(std::move(policy)) : std::nullopt;
}

Result<std::optional<Path>> fleet_key_file(const Globals& globals) {
  EGRET_ASSIGN(const auto policy, fleet_policy(globals, PolicyLookup::or_nearest));
  return policy ? policy->fleet_key_file() : std::nullopt;
}

Result<std::shared_ptr<const FleetAccess>> FleetAccess::open(const Globals& globals,
                                                             PolicyLookup lookup) {
  EGRET_ASSIGN(const auto policy, fleet_policy(globals, lookup));
  if (!policy || !policy->fleet) return nullptr;
  EGRET_ASSIGN(const Path state, open_state_folder());
  vault::Sources sources(state, vault_password, {agent_may_have_written, agent_could_write_in});
  EGRET_ASSIGN(Secret address, policy->fleet->address(sources));
  EGRET_ASSIGN(auto headquarters, fleet::Headquarters::open(std::move(address)));
  proxy::limits::raise_descriptor_limit();  // The copy holds one for each live gateway.
  auto log = std::make_shared<fleet::LogCopy>(headquarters, state);
  return std::make_shared<const FleetAccess>(FleetAccess{std::move(headquarters), std::move(log),
                                                         policy->fleet_key_file(), policy->agent});
}

Status FleetAccess::verify(const audit::ReportVisitor& report, const audit::VerifyOptions& options,
                           std::vector<std::string> earlier_key_files) const {
  std::vector<std::string> files = std::move(earlier_key_files);
  if (key_file && (::access(key_file->c_str(), F_OK) == 0 || errno != ENOENT))
    files.push_back(*key_file);
  std::vector<fleet::Key> keys;
  for (const std::string& file : files) {
    EGRET_ASSIGN(keys.emplace_back(), fleet::Key::load(file));
  }
  return fleet::verify(*headquarters, *log, keys, report, options);
}

Status FleetAccess::warn_of_silence() const {
  constexpr std::size_t most_named = 10;
  EGRET_ASSIGN(const auto gateways, headquarters->gateways(false));
  std::size_t silent = 0;
  for (const auto& [run, is_silent, seen] : gateways) {
    if (!is_silent || ++silent > most_named) continue;
    say("warning: run {} on {} has been silent since {}, with no seal; the log may lack its last "
        "records",
        printable(run.id), printable(run.details.text("host")), seen);
  }
  if (silent > most_named) say("warning: and so have {} more: see `egret ps`", silent - most_named);
  return {};
}

Result<std::vector<control::Message>> status_rows_of(const FleetAccess* fleet,
                                                     const Path& state_folder, bool with_history) {
  return fleet != nullptr ? fleet->headquarters->status_rows(with_history)
                          : control::status_rows(state_folder, with_history);
}

Result<std::vector<control::Message>> held_requests_of(const FleetAccess* fleet,
                                                       const Path& state_folder) {
  return fleet != nullptr ? fleet->headquarters->held_requests()
                          : control::held_requests(state_folder);
}

Result<Answered> answer_request_of(const FleetAccess* fleet, const Path& state_folder,
                                   std::string_view id, std::string_view choice,
                                   const control::Actor& actor) {
  if (fleet == nullptr) return answer_request(state_folder, id, choice, actor);
  EGRET_ASSIGN(control::Message shown, fleet->headquarters->answer(id, choice, actor));
  return Answered{std::move(shown)};
}

}  // namespace egret::cli
