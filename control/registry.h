// The live runs of a state folder. Each has `runs/ID.json`, which describes it, and `runs/ID.sock`,
// at which it listens. The socket is the proof of life, so no process id is ever trusted.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "control/channel.h"

namespace egret::control {

struct LiveRun {
  std::string id;
  std::string command;  // `run` or `serve`.
  std::vector<std::string> agents;
  std::vector<std::string> policies;  // Their files, as they were named. A bare `run` has none.
  bool discovered = false;            // Whether those were found by looking.
};

// Keeps a run in the registry for as long as it lives.
class Registration {
 public:
  static Result<std::unique_ptr<Registration>> open(const Path& state_folder, const LiveRun& run);

  Registration(Path stem, Fd listener) : stem_(std::move(stem)), listener_(std::move(listener)) {}
  ~Registration();

  Status update(const LiveRun& run) const;
  const Fd& listener() const { return listener_; }

 private:
  Path stem_;
  Fd listener_;
};

// In order of id. Clears away the entries of runs that were killed.
Result<std::vector<LiveRun>> live_runs(const Path& state_folder);

// A request names its `command`. An answer has `messages` and `errors`, as lists.
Result<Message> ask(const Path& state_folder, const LiveRun& run, const Message& request);

}  // namespace egret::control
