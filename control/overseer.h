#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <thread>

#include "control/alerts/notifier.h"
#include "control/channel.h"
#include "control/wake_up_call.h"
#include "proxy/oversight/oversight.h"

namespace egret::control {

// The operator's side of a live gateway, on a thread that never waits for a source or a server. It
// takes orders and answers at the urgent socket, keeps `max_duration`, ends a run whose kill switch
// is thrown, and passes the gateway's news to the notifier.
class Overseer {
 public:
  struct Ward {
    std::shared_ptr<proxy::Oversight> oversight;
    std::vector<std::string> credentials;
    std::shared_ptr<const Outlets> outlets;
  };
  using Wards = std::map<std::string, Ward, std::less<>>;  // By agent.

  struct Ways {
    std::function<void()> review;       // Has the gateway act on the kill switches.
    std::function<void()> end_sandbox;  // Empty for `serve`.
  };

  Overseer(std::string run, std::shared_ptr<proxy::Newsdesk> news, Notifier::Ways notifying);
  ~Overseer();  // Gives the last alerts a moment to leave.

  // Safe on any thread, as the next two are.
  void adopt(Wards wards);
  std::vector<std::string> rows();  // A JSON object on each agent.
  bool was_asked_to_stop() const { return asked_to_stop_; }

  // Takes an order as if it had come by the socket. Safe on any thread, between start() and stop().
  Message take_order(const Message& order);

  // The listener may be negative. It and `ways` are used until stop(). A stop order raises SIGTERM.
  void start(int listener, Ways ways);
  void stop();

 private:
  struct Charge : Ward {
    net::Time since = net::Clock::now();
    bool is_near_end = false;
    bool is_out_of_time = false;
  };

  void watch(int listener);
  void pass_news_on();
  net::Time keep_time();
  net::Time keep_time_of(Charge& charge);
  void enforce_kill();
  Message row_of(const std::string& agent, const Charge& charge) const;

  std::vector<std::string> prompts() const;
  Result<Message> obey(const Message& order);
  Result<Message> take_answer(const Message& order);
  Result<Message> change_state(const Message& order);
  void begin_stopping(const Message& order);
  void note_order(std::string_view agent, const Message& order);

  const std::string run_;
  const std::shared_ptr<proxy::Newsdesk> news_;
  Notifier notifier_;  // The thread's.
  Ways ways_;
  WakeUpCall alarm_;  // An agent can have egret suspended, by stopping its own command.

  std::recursive_mutex mutex_;
  std::map<std::string, Charge, std::less<>> charges_;
  std::atomic<bool> asked_to_stop_ = false;
  std::optional<net::Time> end_of_grace_;
  bool has_killed_ = false;
  std::atomic<bool> stopping_ = false;
  std::thread thread_;
};

}  // namespace egret::control
