// How the gateway's threads tell the operator's side what has happened. Safe on any thread.
#pragma once

#include <array>
#include <atomic>
#include <mutex>
#include <string>
#include <vector>

#include "audit/event.h"
#include "base/fd.h"
#include "proxy/pipeline/logbook.h"

namespace egret::proxy {

struct News {
  // An alert can be asked for on each, but for the last two: a held request waits no longer, and
  // a word for the console.
  enum class Kind { denial, finding, budget, limit, approval, settled, notice };

  Kind kind = Kind::denial;
  std::string agent;
  std::string text;  // One line, with nothing in it that a record could not hold.
  audit::Event details;
};

constexpr std::string_view name_of(News::Kind kind) {
  constexpr std::array<std::string_view, 7> names{"denial",   "finding", "budget", "limit",
                                                  "approval", "settled", "notice"};
  return names.at(static_cast<std::size_t>(kind));
}

constexpr bool is_traffic(News::Kind kind) {
  return kind == News::Kind::denial || kind == News::Kind::finding;
}

class Newsdesk {
 public:
  Newsdesk();

  // Call it before any client is served. `log` must outlive the last of them.
  void open(Logbook& log) { log_ = &log; }
  Logbook& log() const { return *log_; }

  // Denials and findings come at the agent's will, so they are passed on only if somebody wants
  // them, and only while few are waiting.
  void want_traffic(bool wanted) { wants_traffic_ = wanted; }
  bool wants_traffic() const { return wants_traffic_.load(std::memory_order_relaxed); }

  void post(News news);
  void ring() const;

  // Each does nothing unless traffic is wanted. Its texts must be fit for a record.
  void post_denial(const std::string& agent, const Tally::Denied& denied);
  void post_finding(const std::string& agent, const std::string& request, std::string_view name);

  // For the console and the run's summary: each text once, and only so many. It opens the log.
  void post_notice(const std::string& agent, std::string_view text);

  // The descriptor is readable after post() or ring(), until take().
  const Fd& bell() const { return bell_; }
  std::vector<News> take();

 private:
  Logbook* log_ = nullptr;
  std::atomic<bool> wants_traffic_ = false;
  Fd bell_;
  std::mutex mutex_;
  std::vector<News> waiting_;
};

}  // namespace egret::proxy
