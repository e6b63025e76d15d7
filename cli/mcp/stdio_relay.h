#pragma once

#include <optional>

#include "cli/live/presence.h"
#include "cli/mcp/line_pipes.h"
#include "cli/mcp/server_process.h"
#include "proxy/mcp/local_session.h"
#include "sandbox-launcher/signals.h"

namespace egret::cli {

// The main loop of `egret mcp`. It waits for neither side, so each can be read while the other is
// stuck. It also takes signals and reloads.
class StdioRelay {
 public:
  // A side is not read while this much that it caused is still to be written.
  static constexpr std::size_t most_unsent = std::size_t{16} << 20;
  // For a server whose client has gone: before SIGTERM, and again before SIGKILL.
  static constexpr std::chrono::seconds grace{2};

  struct Parts {
    std::string name;
    Fd from_client;
    Fd to_client;
    ServerProcess& server;
    LiveAgents& agents;  // They must be live.
    Presence& presence;
    const sandbox::Signals& signals;
  };

  explicit StdioRelay(Parts parts);

  // Returns when the server has ended, and the client has had all that it said.
  void run();

 private:
  bool is_over() const;
  net::Time wind_down();
  void take_turn(net::Time until);
  void take_signals();
  void answer_caller();

  Parts parts_;
  const std::shared_ptr<proxy::Oversight> oversight_;
  Fd bell_;
  LineSink to_client_;
  LineSink to_server_;
  proxy::mcp::LocalSession session_;
  LineSource from_client_;
  LineSource from_server_;
  bool has_server_ended_ = false;
  bool is_hurried_ = false;  // By a signal that asks for an end.
  std::optional<net::Time> end_of_grace_;
  int next_signal_ = SIGTERM;
};

}  // namespace egret::cli
