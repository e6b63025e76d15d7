// The relay's dealings with single sockets. None of these waits.
#pragma once

#include <sys/uio.h>

#include <optional>
#include <string>

#include "base/fd.h"

namespace egret::sandbox::docker {

// One direction of a connection.
class Flow {
 public:
  enum class State { waiting, drained, source_broke, sink_broke };

  // Copies until either socket would block, or the flow has come to its end.
  State advance(const Fd& source, const Fd& sink);
  bool goes_on() const { return state_ == State::waiting; }
  // Passes the end on, once.
  void end(const Fd& sink);

 private:
  std::string unsent_;
  State state_ = State::waiting;
  bool ended_ = false;
};

// Passes on every datagram that waits at either. Returns false once the carrier has closed.
bool carry_datagrams(const Fd& socket, const Fd& carrier);

// As recv(2). A descriptor that came with the message goes to `descriptor`.
ssize_t receive_with_descriptor(int socket, iovec bytes, Fd& descriptor);

// How connect(2) ended, as an errno value or 0. Nothing while it goes on.
std::optional<int> connection_outcome(const Fd& socket);

bool has_input(int descriptor);
bool has_hung_up(const Fd& socket);

}  // namespace egret::sandbox::docker
