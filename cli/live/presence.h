#pragma once

#include <memory>

#include "cli/live/live_agents.h"

namespace egret::cli {

// A gateway as the operator's other commands find it: its entry in the registry, and its overseer.
// For one thread at a time. `agents` must outlive it.
class Presence {
 public:
  // `details` are for its entry. News is said on stderr if `has_console`.
  Presence(const Path& state_folder, const RunLog& log, const LiveAgents& agents,
           control::Message details, bool has_console);

  Presence(const Presence&) = delete;
  Presence& operator=(const Presence&) = delete;
  ~Presence() { stop_overseeing(); }

  // Call it once the agents are live, and update() whenever they have changed.
  Status enter();
  Status update();

  // At which reloads are asked for. Negative unless enter() has succeeded.
  int listener() const { return registration_ ? registration_->listener().get() : -1; }

  // `ways` is used until stop_overseeing().
  void start_overseeing(control::Overseer::Ways ways);
  void stop_overseeing();
  bool was_asked_to_stop() const { return overseer_.was_asked_to_stop(); }

  // Moves its entry to the history, which is what `kill` and `stop` wait for. So call it last.
  // In a fleet it first ships the rest of the log, which must be sealed.
  void leave(std::string state, int exit_status);

 private:
  control::LiveRun entry();
  void describe_to_fleet();

  const Path state_folder_;
  const LiveAgents& agents_;
  const bool has_console_;
  control::Message details_;
  control::Overseer overseer_;
  std::unique_ptr<control::Registration> registration_;
};

}  // namespace egret::cli
