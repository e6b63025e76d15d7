// How an operator's command reaches the fleet that a policy names.
#pragma once

#include <memory>

#include "audit/verifier.h"
#include "cli/live/answering.h"
#include "cli/policy_file.h"
#include "fleet/log_copy.h"

namespace egret::cli {

// Commands on logs and live runs go by -c alone.
enum class PolicyLookup { named, or_nearest };

// That policy, trusted, if it has a `fleet` section. With -c, a folder stands for its first policy.
Result<std::optional<PolicyFile>> fleet_policy(const Globals& globals, PolicyLookup lookup);

// Its key file, if there is such a policy and it names one.
Result<std::optional<Path>> fleet_key_file(const Globals& globals);

struct FleetAccess {
  std::shared_ptr<fleet::Headquarters> headquarters;
  std::shared_ptr<fleet::LogCopy> log;
  std::optional<Path> key_file;
  std::string agent;  // The policy's.

  // Null if there is no such policy.
  static Result<std::shared_ptr<const FleetAccess>> open(const Globals& globals,
                                                         PolicyLookup lookup = PolicyLookup::named);

  // Checks the fleet's log, against the key file if this machine has that.
  Status verify(const audit::ReportVisitor& report, const audit::VerifyOptions& options,
                std::vector<std::string> earlier_key_files = {}) const;

  // Says which gateways may have records that the log lacks.
  Status warn_of_silence() const;
};

// Each is for the fleet, or for the state folder if that is null.
Result<std::vector<control::Message>> status_rows_of(const FleetAccess* fleet,
                                                     const Path& state_folder, bool with_history);
Result<std::vector<control::Message>> held_requests_of(const FleetAccess* fleet,
                                                       const Path& state_folder);
Result<Answered> answer_request_of(const FleetAccess* fleet, const Path& state_folder,
                                   std::string_view id, std::string_view choice,
                                   const control::Actor& actor);

}  // namespace egret::cli
