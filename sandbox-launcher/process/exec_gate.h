// Init's half of the gate on commands: it stops every execve(2) inside until egret has judged it.
// See commands/launch.h for what the two say. Nothing here waits, for egret or for the agent.
#pragma once

#include <linux/seccomp.h>
#include <poll.h>

#include <array>
#include <chrono>
#include <map>

#include "sandbox-launcher/commands/launch.h"
#include "sandbox-launcher/process/channel.h"

namespace egret::sandbox {

class ExecGate {
 public:
  // From now on it holds for every process that the calling thread starts, and theirs.
  Status open(Fd channel);
  bool is_open() const { return static_cast<bool>(listener_); }

  // What to poll for, and for how long at most (negative for ever); and acting on the answers.
  // An error means that programs can no longer be judged.
  std::array<pollfd, 2> waits() const;
  int patience_ms() const;
  Status attend(const pollfd& calls, const pollfd& egret);

  // Whether a process waits for the operator.
  bool holds_any() const;

 private:
  struct Waiting {
    enum class State { to_be_told, told, gone, interrupted };

    seccomp_notif call{};
    State state = State::to_be_told;
    bool is_held = false;
  };

  Status take_call();
  Status hear_egret();
  void look_at_waiting();
  Status tell_egret();
  Result<bool> submit(const seccomp_notif& call);
  bool has_news() const;
  bool still_waits(commands::Ticket ticket) const;
  void answer(commands::Ticket ticket, int code) const;

  Fd listener_;
  Channel egret_;
  std::map<commands::Ticket, Waiting> waiting_;
  std::chrono::steady_clock::time_point next_look_;
};

}  // namespace egret::sandbox
