// Knowing a run's process without a word to it, since it may be suspended.
#pragma once

#include <sys/types.h>

#include "base/file.h"

namespace egret::control {

// Writes this process's id in `file`, and locks that until the result is closed or the process
// dies.
Result<Fd> hold_life_lock(const Path& file);

// False only if nobody holds it any more.
bool is_life_lock_held(const Path& file);

// The holder of such a lock. Its id is believed only while the lock is held, and from then on a
// descriptor stands for it. So a signal can reach no other process that is given the id later.
class Peer {
 public:
  // Fails if it has ended, or is in another PID namespace.
  static Result<Peer> holding(const Path& file);

  bool is_suspended() const;
  Status signal(int number) const;

 private:
  Peer(pid_t id, Fd process) : id_(id), process_(std::move(process)) {}

  pid_t id_;
  Fd process_;
};

}  // namespace egret::control
