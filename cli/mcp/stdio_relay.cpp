#include "cli/mcp/stdio_relay.h"

#include <poll.h>
#include <sys/eventfd.h>

#include <array>

namespace egret::cli {

using proxy::mcp::LocalSession;

StdioRelay::StdioRelay(Parts parts)
    : parts_(std::move(parts)),
      oversight_(parts_.agents.entries().front().agent->oversight),
      bell_(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)),
      to_client_(std::move(parts_.to_client)),
      to_server_(std::move(parts_.server.input)),
      session_(parts_.name, parts_.agents.entries().front().agent,
               {std::bind_front(&LineSink::add, &to_server_),
                std::bind_front(&LineSink::add, &to_client_),
                [this] { ::eventfd_write(bell_.get(), 1); }}),
      from_client_(std::move(parts_.from_client), proxy::mcp::max_message_size,
                   std::bind_front(&LocalSession::from_client, &session_)),
      from_server_(std::move(parts_.server.output), proxy::mcp::max_message_size,
                   std::bind_front(&LocalSession::from_server, &session_)) {
  if (!bell_) throw std::system_error(errno, std::generic_category(), "eventfd");
}

void StdioRelay::run() {
  constexpr std::chrono::seconds signing_interval{1};
  parts_.presence.start_overseeing(
      {[this] { ::eventfd_write(bell_.get(), 1); }, [this] { parts_.server.signal(SIGKILL); }});
  for (net::Time next_signing = net::Clock::now();;) {
    if (net::Clock::now() >= next_signing) {
      oversight_->news->log().checkpoint();
      next_signing = net::Clock::now() + signing_interval;
    }
    const net::Time until = std::min({next_signing, session_.catch_up(), wind_down()});
    if (is_over()) break;
    take_turn(until);
    parts_.agents.follow_fleet();  // It has no credentials, but a fleet waits for its word.
  }
  parts_.presence.stop_overseeing();
}

bool StdioRelay::is_over() const {
  if (!has_server_ended_) return false;
  if (end_of_grace_ && net::Clock::now() >= *end_of_grace_) return true;
  return to_client_.fd() < 0 || (from_server_.fd() < 0 && to_client_.unsent() == 0);
}

// A client ends a session by closing its server's stdin. Returns when to look again.
net::Time StdioRelay::wind_down() {
  if (has_server_ended_ || to_client_.fd() < 0) from_client_.close();
  if (from_client_.fd() < 0) {
    session_.withdraw_held(has_server_ended_ ? "the server ended" : "the client ended the session");
    if (to_server_.unsent() == 0) to_server_.close();
  }
  const bool is_killed = oversight_->kill_switch.degree() == proxy::KillSwitch::Degree::killed;
  const bool must_end = to_client_.fd() < 0 || (has_server_ended_ && (is_hurried_ || is_killed));
  if (must_end && !end_of_grace_) end_of_grace_ = net::Clock::now() + grace;
  if (end_of_grace_ && !has_server_ended_ && net::Clock::now() >= *end_of_grace_) {
    parts_.server.signal(std::exchange(next_signal_, SIGKILL));
    end_of_grace_ = net::Clock::now() + grace;
  }
  return end_of_grace_.value_or(net::Time::max());
}

void StdioRelay::take_turn(net::Time until) {
  const bool has_room = to_client_.unsent() < most_unsent;
  const auto writing = [](const LineSink& sink) {
    return pollfd{sink.fd(), static_cast<short>(sink.unsent() > 0 ? POLLOUT : 0), 0};
  };
  const auto reading = [](int fd, bool is_wanted = true) {
    return pollfd{is_wanted ? fd : -1, POLLIN, 0};
  };
  std::array events{writing(to_client_),
                    writing(to_server_),
                    reading(from_client_.fd(), has_room && to_server_.unsent() < most_unsent),
                    reading(from_server_.fd(), has_room),
                    reading(parts_.server.ending(), !has_server_ended_),
                    reading(parts_.signals.fd()),
                    reading(parts_.presence.listener()),
                    reading(bell_.get())};
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(until - net::Clock::now());
  ::poll(events.data(), events.size(), std::max(0, static_cast<int>(left.count())));

  const auto& [to_client, to_server, from_client, from_server, ending, signals, caller, bell] =
      events;
  const auto write = [](const pollfd& event, LineSink& sink) {
    if (event.revents != 0) (event.revents == POLLOUT ? sink.write() : sink.close());
  };
  write(to_client, to_client_);
  write(to_server, to_server_);
  if (from_client.revents != 0) from_client_.read();
  if (from_server.revents != 0) from_server_.read();
  if (ending.revents != 0) has_server_ended_ = true;
  if (signals.revents != 0) take_signals();
  if (caller.revents != 0) answer_caller();
  eventfd_t rings = 0;
  if (bell.revents != 0) ::eventfd_read(bell_.get(), &rings);
}

void StdioRelay::take_signals() {
  while (const auto number = parts_.signals.take()) {
    if (*number == SIGTSTP || *number == SIGWINCH) continue;  // The server has no terminal.
    parts_.server.signal(*number);
    is_hurried_ = is_hurried_ ||
                  std::ranges::count(std::array{SIGTERM, SIGINT, SIGHUP, SIGQUIT}, *number) > 0;
  }
}

void StdioRelay::answer_caller() {
  LiveAgents& agents = parts_.agents;
  control::answer_caller(parts_.presence.listener(), [&agents](const control::Message& request) {
    if (request.text("command") == "reload") return agents.answer_reload(request).as_answer();
    if (request.text("command") == "revoke") return agents.answer_revoke(request).as_answer();
    return LiveAgents::Report::unknown_command().as_answer();
  });
  session_.adopt(agents.entries().front().agent);
}

}  // namespace egret::cli
