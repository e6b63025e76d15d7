// A process's attempt to start a program, as init tells egret of it.
//
// The two talk on the gate's own channel, where each message's text starts with the attempt's
// Ticket. Init says `launch`, with the encoded Launch as a file, the program and the process's root
// (both as places), or with nothing if the process cannot be read. The process waits until egret
// says `let_start` or `refuse`, or init says `withdrawn`. Meanwhile egret may say `held`, and
// `look_again`, which has init read the process afresh and say `launch` once more.
#pragma once

#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"

namespace egret::sandbox::commands {

using Ticket = std::uint64_t;

// The kernel takes no more than this, with the environment.
inline constexpr std::size_t max_argument_bytes = std::size_t{6} << 20;

struct Launch {
  std::string process;  // Tells it from every other process of the run.
  Path folder;
  Path called;   // As it was given to the kernel.
  Path program;  // What that leads to.
  std::vector<std::string> words;

  std::string encode() const;
  static std::optional<Launch> decode(std::string_view bytes);
};

inline std::optional<Ticket> ticket_in(std::string_view text) {
  Ticket ticket = 0;
  if (text.size() < sizeof ticket) return std::nullopt;
  std::memcpy(&ticket, text.data(), sizeof ticket);
  return ticket;
}

}  // namespace egret::sandbox::commands
