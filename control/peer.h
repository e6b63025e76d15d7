#pragma once

#include <sys/types.h>

#include "base/file.h"

namespace egret::control {

// The process that listens at a socket just now. The kernel names it, and a descriptor holds it,
// so a signal can reach no process that is given its id later.
class Peer {
 public:
  // Fails if nothing listens, or what does is in a PID namespace that this process cannot see.
  static Result<Peer> at(const Path& socket);

  bool is_suspended() const;
  Status signal(int number) const;

 private:
  Peer(pid_t id, Fd process) : id_(id), process_(std::move(process)) {}

  pid_t id_;
  Fd process_;
};

}  // namespace egret::control
