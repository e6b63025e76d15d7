#pragma once

#include <functional>
#include <list>
#include <memory>
#include <string>

#include "proxy/agent.h"
#include "proxy/mcp/rpc.h"

namespace egret::proxy::mcp {

// The pipeline of `egret mcp`: it screens, judges, holds, counts and records each of a client's
// messages, and screens the server's. It knows nothing of pipes. For one thread.
class LocalSession {
 public:
  static constexpr std::size_t max_held_size = 2 * max_message_size;

  struct Ways {
    std::function<void(std::string_view)> to_server;  // Each takes a line, without its end.
    std::function<void(std::string_view)> to_client;
    std::function<void()> wake;  // Called on any thread, to have catch_up() called.
  };

  // The agent's newsdesk must be open.
  LocalSession(std::string server, std::shared_ptr<const Agent> agent, Ways ways);
  ~LocalSession();

  // A line that was over `max_message_size` is given by its start, as not `is_whole`.
  void from_client(std::string_view line, bool is_whole);
  void from_server(std::string_view line, bool is_whole);

  // What is held is judged again by the next catch_up().
  void adopt(std::shared_ptr<const Agent> agent) { agent_ = std::move(agent); }

  // Acts on answers, timeouts, a new policy and the kill switch. Returns when to call it again.
  net::Time catch_up();

  // Refuses all that is held, because of `cause`, a clause.
  void withdraw_held(std::string_view cause);

 private:
  struct Held;

  Request request_for(std::string_view line) const;
  std::optional<Denial> judge(Request& request) const;
  std::optional<Denial> hold(const Request& request);
  std::optional<Denial> spend(const Request& request, bool counts) const;
  void release(Request request, std::optional<Denial> denial);
  void refuse(const Request& request, const Denial& denial, bool answers = true);
  void record(const Request& request, const Denial* denial);
  void record_findings(const Findings& findings);
  void cancel_held(std::string_view id);
  std::string summary_of(const Request& request) const;

  const std::string server_;
  const std::string target_;  // `stdio/NAME`
  std::shared_ptr<const Agent> agent_;
  const std::shared_ptr<Oversight> oversight_;
  const Ways ways_;
  std::list<Held> held_;
};

}  // namespace egret::proxy::mcp
