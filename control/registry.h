// The runs of a state folder. A live one has `runs/ID.json`, which describes it, and two sockets:
// `runs/ID.sock` for what may take time, such as a reload, and `runs/ID.ctl` for what must not.
// The lock on `runs/ID.lock` is the proof of life. When a run ends, its entry moves to `history/`,
// which also has the output of detached runs.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "control/channel.h"
#include "control/peer.h"

namespace egret::control {

struct LiveRun {
  std::string id;
  std::string command;  // `run` or `serve`.
  std::vector<std::string> agents;
  std::vector<std::string> policies;  // Their files, as they were named. A bare `run` has none.
  bool discovered = false;            // Whether those were found by looking.
  Message details;                    // `name`, `started` and whatever else the entry holds.

  // The same as an entry in the registry holds it, and back.
  Message as_entry() const;
  static LiveRun from_entry(std::string id, const Message& entry);

  bool is_served() const { return command == "serve"; }
  bool has_ended() const { return !details.text("state").empty(); }

  // Nothing if it has no such agent, or that has no policy file.
  std::optional<Path> policy_of(std::string_view agent) const;
};

// Keeps a run in the registry for as long as it lives.
class Registration {
 public:
  static Result<std::unique_ptr<Registration>> open(const Path& state_folder, const LiveRun& run);

  Registration(Path state_folder, std::string id);
  ~Registration();

  Status update(const LiveRun& run) const;

  // Writes its entry in the history. `run` must have a `state`.
  Status record_end(const LiveRun& run) const;

  const Fd& listener() const { return listener_; }
  const Fd& urgent_listener() const { return urgent_listener_; }

 private:
  Path state_folder_;
  std::string id_;
  Fd life_lock_;
  Fd listener_;
  Fd urgent_listener_;
};

Status check_run_name(std::string_view name);

// No other run can have the name until the result is closed. The error's code is then EEXIST.
Result<Fd> claim_run_name(const Path& state_folder, std::string_view name);

// In order of id. The entries of runs that crashed go to the history.
Result<std::vector<LiveRun>> live_runs(const Path& state_folder);

// The live runs and those of the history, oldest first.
Result<std::vector<LiveRun>> all_runs(const Path& state_folder);

bool is_live(const Path& state_folder, const LiveRun& run);

Result<Peer> process_of(const Path& state_folder, const LiveRun& run);

Path urgent_socket(const Path& state_folder, const LiveRun& run);

// Where a detached run's output goes. What came before it is in the same with `.1` after it.
Path output_file(const Path& state_folder, std::string_view id);

// A request names its `command`. An answer has `messages` and `errors`, as lists.
Result<Message> ask(const Path& state_folder, const LiveRun& run, const Message& request);

}  // namespace egret::control
