// Messages between egret, the helper and the sandbox's init. The agent is given no end of any
// channel, but under gVisor it can open init's: nothing that init says grants anything.
#pragma once

#include <array>
#include <cstring>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/fd.h"
#include "base/result.h"

namespace egret::sandbox {

enum class Say : int {
  closed,  // Never sent: the other end is gone.
  failed,  // The text is an error, and the number its code.

  // egret and the helper
  plan,        // With the plan as a file, the channel for sockets, and the channel to init.
  ready,       // The step that was asked for is done.
  socket,      // The text is the arguments of socket(2).
  git_undone,  // The text is for the operator, here and in the next two.
  link_restored,
  policy_exposed,
  finished,  // Nothing is left inside.

  // egret and init
  terminal,  // The text is TerminalModes. Answered with the master side, if init made the terminal.
  resize,    // The text is a winsize.
  start,     // With three descriptors. The number has a bit for each that is the terminal.
  foreground,      // Give the terminal to the command.
  caught_up,       // Sent back once all before it is done.
  wants_keys,      // The command has changed the terminal's modes, and was not stopped for it.
  signal_command,  // The number is the signal, here and in the next two.
  signal_job,
  stopped,
  exited,         // The number is a status from waitpid(2).
  over_limit,     // The number is a Resource.
  gate,           // With the gate's channel.
  services,       // Start them. Answered when all are ready.
  service_ended,  // The text is for the operator.

  // egret and init, on the gate's channel: see commands/launch.h
  launch,
  withdrawn,  // The number is 1 if a signal has ended the wait.
  held,
  look_again,
  let_start,
  refuse,  // After the ticket comes a line for the process, or nothing.
};

struct Message {
  Say what = Say::closed;
  int number = 0;
  std::string text;
  std::vector<Fd> descriptors;

  // The plain value whose bytes_of() are the text.
  template <typename Value>
  Result<Value> value() const {
    Value value{};
    if (text.size() != sizeof value) return error("a damaged message from the sandbox");
    std::memcpy(&value, text.data(), sizeof value);
    return value;
  }
};

template <typename Value>
std::string_view bytes_of(const Value& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

// The text of a `socket` message.
using SocketArguments = std::array<int, 3>;

// One end of a connection that keeps messages whole. Calls block.
class Channel {
 public:
  Channel() = default;
  explicit Channel(Fd socket) : socket_(std::move(socket)) {}
  static Result<std::pair<Channel, Channel>> make_pair();

  int fd() const { return socket_.get(); }
  void close() { socket_.reset(); }

  // Text past 8 KiB is dropped. There may be three descriptors at most.
  Status send(Say what, int number = 0, std::string_view text = {},
              const std::vector<int>& descriptors = {}) const;

  // For a last word, when there is nobody else to tell if it cannot be sent.
  void send_failure(const Error& failure) const;

  // A `failed` message comes back as its error.
  Result<Message> receive() const;

  // The next message, which must be `what` with that many descriptors.
  Result<Message> expect(Say what, std::size_t descriptors = 0) const;

  // Answers the next `socket` message with a socket of the calling process's network.
  Status hand_out_socket() const;

 private:
  Fd socket_;
};

}  // namespace egret::sandbox
