// What the operator does to runs, the same from the command line, the dashboard and a phone.
#pragma once

#include <chrono>
#include <span>
#include <string>
#include <vector>

#include "control/registry.h"

namespace egret::control {

// Who gives an order, for the log.
struct Actor {
  std::string by;
  std::string via;  // cli, dashboard, fleet or ntfy

  // The user of this process.
  static Actor user(std::string via);
};

Message order_from(const Actor& actor, std::string command);

// An answer that has `errors` comes back as the first of them.
Result<Message> as_outcome(Message answer);

// Those of `lines` that are JSON objects.
std::vector<Message> parse_each(std::span<const std::string> lines);

// A run, or one agent of a `serve`.
struct Target {
  LiveRun run;
  std::string agent;  // Empty for the whole run.

  std::string text() const;

  // An agent of a `serve` is only refused, and its gateway carries on.
  bool is_served() const { return run.is_served(); }
};

// The runs that have this id or name or, if none has, this agent.
std::vector<Target> targets_named(std::span<const LiveRun> runs, std::string_view name);

// The same among the live runs. It fails with ENOENT if there is none.
Result<std::vector<Target>> live_targets_named(const Path& state_folder, std::string_view name);

// The one that is live, or else the latest that has ended. It is an error if several are live.
Result<Target> one_target_named(const Path& state_folder, std::string_view name);

// Each returns once the order is in force. What it ends may take a moment longer: see await_end().
Status kill(const Path& state_folder, const Target& target, const Actor& actor);
Status stop(const Path& state_folder, const Target& target, const Actor& actor,
            std::chrono::seconds grace);
Status resume(const Path& state_folder, const Target& target, const Actor& actor);

// Returns when nothing of the run is alive and its log is sealed, or fails a while after `grace`.
Status await_end(const Path& state_folder, const LiveRun& run, std::chrono::seconds grace);

// One for each agent of each run, as `ps --json` prints them.
Result<std::vector<Message>> status_rows(const Path& state_folder, bool with_history);

// One of those, from what the run says of the agent.
Message status_row(const LiveRun& run, const Message& of_agent);

// The requests that wait for approval, oldest first.
Result<std::vector<Message>> held_requests(const Path& state_folder);

struct HeldRequest {
  LiveRun run;
  Message shown;
};

Error no_such_request(std::string_view id);

// Where the request waits. Fails as proxy::Approvals::answer does, if `choice` cannot be given.
Result<HeldRequest> find_held(const Path& state_folder, std::string_view id,
                              std::string_view choice);
Status answer_held(const Path& state_folder, const HeldRequest& held, std::string_view choice,
                   const Actor& actor);

}  // namespace egret::control
