#pragma once

#include <deque>
#include <functional>
#include <list>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "base/crypto.h"
#include "net/wait.h"
#include "proxy/oversight/newsdesk.h"
#include "proxy/oversight/window.h"
#include "proxy/pipeline/denial.h"

namespace egret::proxy {

// One agent's held requests, and the operator's answers. Safe on any thread. Each change is in the
// log before any request learns of it.
class Approvals {
 public:
  // The error codes of answer().
  static constexpr int unknown = ENOENT;
  static constexpr int answered = EALREADY;

  struct Question {
    Digest identity;     // Of all that would be sent.
    Digest scope;        // Of what an answer for the run covers.
    audit::Event shown;  // All that the operator sees.
    // Whether a later policy lets it through unasked.
    std::function<bool(const policy::Policy&)> is_allowed_by;
  };

  struct Answer {
    std::string choice;  // once, run, always or deny
    std::string by;
    std::string via;
  };

  // Is called once, on any thread, and with nothing if the request may go.
  using Wake = std::function<void(std::optional<Denial>)>;

  // A request's place at a prompt. The prompt is withdrawn when the last place is destroyed.
  class Place {
   public:
    Place(Approvals& approvals, std::string id, std::uint64_t number, net::Time deadline)
        : approvals_(approvals), id_(std::move(id)), number_(number), deadline_(deadline) {}
    Place(const Place&) = delete;
    Place& operator=(const Place&) = delete;
    ~Place();

    const std::string& id() const { return id_; }
    net::Time deadline() const { return deadline_; }

   private:
    Approvals& approvals_;
    const std::string id_;
    const std::uint64_t number_;
    const net::Time deadline_;
  };

  Approvals(std::string agent, Newsdesk& news) : agent_(std::move(agent)), news_(news) {}

  // The id of the answer that covers this scope for the run.
  std::optional<std::string> standing_answer(const Digest& scope) const;

  Result<std::unique_ptr<Place>, Denial> hold(Question question, std::chrono::seconds timeout,
                                              Wake wake);
  void expire(const std::string& id);

  // Returns the prompt as it was. With `only_checks`, nothing changes.
  Result<audit::Event> answer(const std::string& id, const Answer& answer, bool only_checks);

  // Lets through what `policy` no longer asks about.
  void reconsider(const policy::Policy& policy);

  std::vector<audit::Event> pending() const;

 private:
  struct Prompt {
    std::string id;
    Question question;
    net::Time deadline;
    std::map<std::uint64_t, Wake> waiting;

    audit::Event as_shown() const;
  };
  using Prompts = std::list<Prompt>;

  Prompts::iterator find(const std::string& id);
  Result<Prompts::iterator, Denial> open(Question question, std::chrono::seconds timeout);
  void leave(const std::string& id, std::uint64_t number);
  void settle(Prompts::iterator prompt, std::string_view result, const Answer& answer);
  template <typename Test>
  void approve_all(Test test, const Answer& answer);
  void record(const Prompt& prompt, std::string_view result, const Answer& answer);

  const std::string agent_;
  Newsdesk& news_;

  mutable std::mutex mutex_;
  Prompts prompts_;
  Window opened_;
  std::uint64_t places_ = 0;
  std::map<std::string, std::string, std::less<>> standing_;  // Ids, by their scopes.
  std::deque<std::pair<std::string, std::string>>
      settled_;  // The latest ids, and what came of each.
};

}  // namespace egret::proxy
