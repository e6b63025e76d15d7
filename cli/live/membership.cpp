// The part of LiveAgents that concerns a fleet.

#include "base/text.h"
#include "cli/console.h"
#include "cli/live/live_agents.h"
#include "cli/policy_reader.h"
#include "fleet/sessions.h"

namespace egret::cli {

Status LiveAgents::join_fleet(const PolicyFile& file, const std::string& run) {
  EGRET_TRY(settle_on_fleet(file));
  if (!file.fleet) return {};
  const fleet::Settings& settings = *file.fleet;
  EGRET_ASSIGN(Secret address, settings.address(sources_));
  EGRET_ASSIGN(member_, fleet::Member::join({state_folder_, run, std::move(address),
                                             keys_.fleet_key(), settings.max_silence}));
  if (member_->can_change_records()) {
    say("warning: this gateway's database role could change the fleet's records; give gateways a "
        "role of their own, with `egret fleet grant`");
  }
  if (keys_.fleet_key())
    sources_.keep_sessions_in(fleet::shared_sessions(member_->address(), keys_.fleet_key()));
  if (is_served_ || !member_->standing_orders().halts.contains(file.agent)) return {};
  return error("the fleet's operator has halted {0}; `egret restart {1} -c {2}` lifts that",
               printable(file.agent), printable(shell_quote(file.agent)),
               shell_quote(shown_path(file.snapshot.named_as)));
}

LiveAgents::Report LiveAgents::follow_fleet() {
  Report report;
  if (!member_) return report;
  sources_.store_unsaved();
  member_->follow_revocations([&] {
    report = reload_credentials();
    return !report.has_stale_agent;
  });
  return report;
}

// The first policy decides.
Status LiveAgents::settle_on_fleet(const PolicyFile& file) {
  const std::string outline = file.fleet ? file.fleet->outline() : "";
  if (fleet_outline_) {
    if (outline == *fleet_outline_) return {};
    return error(
        "{}: `fleet` must be the same in all of a gateway's policies, and cannot change "
        "while it runs",
        shown_path(file.snapshot.named_as));
  }
  EGRET_ASSIGN(keys_, Keyring::open(state_folder_, file.fleet_key_file()));
  sources_.derive_from([keys = keys_] { return keys.root_key(); });
  fleet_outline_ = outline;
  return {};
}

}  // namespace egret::cli
