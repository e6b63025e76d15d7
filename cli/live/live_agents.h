#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "cli/keyring.h"
#include "cli/live/file_watch.h"
#include "cli/live/run_log.h"
#include "cli/policy_set.h"
#include "control/overseer.h"
#include "control/registry.h"
#include "fleet/member.h"
#include "tls-mitm/connector.h"
#include "vault/sources.h"

namespace egret::cli {

// The agents of one gateway, kept up to date with their policy files and their credentials'
// sources. Whatever goes wrong with a file, the agent's last good policy stays in force.
// Use it from one thread at a time.
class LiveAgents {
 public:
  struct Entry {
    PolicyFile file;
    std::shared_ptr<const proxy::Agent> agent;
    std::shared_ptr<const control::Outlets> outlets;
  };

  // What differs between `run` and `serve`.
  struct Ways {
    // The policy files that there are now.
    std::function<PolicyListing()> files;
    // Adds what is not in the file, or refuses it. It may add warnings.
    std::function<Status(PolicyFile&)> complete;
    // Puts entries() in force.
    std::function<void()> apply;
  };

  struct Report {
    std::vector<std::string> messages;
    std::vector<std::string> errors;
    bool has_stale_agent = false;  // Its credentials could not be made anew.

    static Report unknown_command() { return {{}, {"it is an older egret, and cannot do that"}}; }
    control::Message as_answer() const;
  };

  LiveAgents(const Path& state_folder, bool is_served);
  LiveAgents(LiveAgents&&) = default;
  LiveAgents& operator=(LiveAgents&&) = delete;
  ~LiveAgents();

  // See vault::Sources. Call it before add().
  void permit_login(const std::string& name) { sources_.permit_login(name); }

  // Joins the fleet that this file names, if any, as the run with that id. Call it before add().
  // Without it, a fleet's policy only gives the keys.
  Status join_fleet(const PolicyFile& file, const std::string& run);
  fleet::Member* member() const { return member_.get(); }  // Null for a lone gateway.

  // Those of the first file.
  const Keyring& keys() const { return keys_; }

  // For the start, with a file that is complete. May ask for the vault's password.
  Status add(PolicyFile file);

  // Ends the start. `log` must outlive every later call.
  void go_live(RunLog& log, Ways ways);

  const std::vector<Entry>& entries() const { return entries_; }
  control::LiveRun describe() const;
  control::Overseer::Wards wards() const;
  const std::shared_ptr<proxy::Newsdesk>& newsdesk() const { return news_; }

  // Reads every policy file again, or only the one that is the same file as `only`.
  Report reload(const std::optional<Path>& only = {});

  // Call these once a FileWatch::interval. Each does nothing unless a file has changed.
  Report follow_policies();
  Report follow_credentials();
  Report follow_fleet();  // The one before does this too.

  // Answers the `reload` command of the control socket.
  Report answer_reload(const control::Message& request);

  // Answers `revoke`: reads the list of revoked tokens again, and revokes any `credential` named.
  Report answer_revoke(const control::Message& request);

  std::uint64_t reloads_applied() const { return applied_; }
  std::uint64_t reloads_rejected() const { return rejected_; }
  bool has_rejections() const { return !rejections_.empty(); }

 private:
  enum class Cause { command, change };

  Status settle_on_fleet(const PolicyFile& file);
  void configure_log();
  Report reload_credentials();
  Report reload_files(Cause cause, const std::optional<Path>& only);
  Status reload_file(const Path& path, Cause cause, Report& report);
  void drop_all_but(const PolicyListing& listing, Report& report);
  void reject(const Path& path, const Error& error, Cause cause, Report& report);
  Result<Entry> make_entry(PolicyFile file, const Entry* before);
  Result<control::Outlets> open_outlets(const PolicyFile& file,
                                        std::shared_ptr<const tls::ExtraRoots> roots);
  Result<std::shared_ptr<const proxy::Agent>> make_agent(
      const PolicyFile& file, std::shared_ptr<const tls::ExtraRoots> roots, const Entry* before);
  const std::shared_ptr<proxy::Oversight>& oversight_of(const std::string& agent);
  bool note_credentials(const proxy::Agent& now, const proxy::Agent* before, Report& report);
  Entry* entry_for(const Path& path);

  Path state_folder_;
  bool is_served_;
  Keyring keys_;
  std::optional<std::string> fleet_outline_;
  std::unique_ptr<fleet::Member> member_;
  vault::Sources sources_;
  tls::ExtraRoots operators_roots_;
  std::vector<Entry> entries_;
  RunLog* log_ = nullptr;
  Ways ways_;

  std::set<std::pair<std::string, std::string>> revoked_;  // An agent and a credential of its.

  std::shared_ptr<proxy::Newsdesk> news_ = std::make_shared<proxy::Newsdesk>();
  // An agent that is removed and put back is still killed, or over its limit.
  std::map<std::string, std::shared_ptr<proxy::Oversight>> oversights_;
  std::map<std::string, Secret> outlet_secrets_;  // By source, since some are read only once.

  FileWatch policy_watch_;
  FileWatch credential_watch_;
  std::map<Path, std::string> rejections_;  // Why each file is not in force as it is now.
  std::uint64_t applied_ = 0;
  std::uint64_t rejected_ = 0;
};

}  // namespace egret::cli
