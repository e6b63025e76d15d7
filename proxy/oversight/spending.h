#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <span>

#include "policy/policy.h"
#include "proxy/oversight/counts.h"
#include "proxy/oversight/kill_switch.h"
#include "proxy/oversight/newsdesk.h"

namespace egret::proxy {

// What one agent has used of its limits, over all threads. It records a limit that is nearly or
// wholly reached, and throws the kill switch where that ends the run. A count that cannot be kept
// refuses. Safe on any thread.
class Spending {
 public:
  struct Reading {
    policy::Measure measure;
    policy::Cap cap;
    std::uint64_t used = 0;
  };

  // An agent of `serve` is never killed, and all its counts last. `news` and `kill_switch` must
  // outlive this. `fleet` may be null.
  Spending(std::string agent, const Path& state_folder, bool is_served, Newsdesk& news,
           KillSwitch& kill_switch, std::shared_ptr<FleetLink> fleet);

  // Whether the counts that `policy` needs can be kept.
  Status check(const policy::Policy& policy);
  void adopt(const policy::Limits& limits);
  std::shared_ptr<const policy::Limits> limits() const;

  // For a request with `upload` bytes of body. Both test every limit, and admit() then counts it
  // against all of them or none.
  using Rates = std::span<const policy::Rate* const>;
  std::optional<Denial> objection(Rates rates, std::uint64_t upload);
  std::optional<Denial> admit(Rates rates, std::uint64_t upload);

  // In a fleet, their refusal may only mean that a lease has been asked for. `wake` is then called
  // once, on any thread, when it is worth trying again.
  static constexpr std::chrono::seconds lease_patience{3};
  static bool awaits_lease(const std::optional<Denial>& refusal);
  void when_leased(std::function<void(bool)> wake);

  // For the fleet's thread.
  std::vector<Slice::Claim> lease_claims(Slice::Occasion occasion);
  void take_lease(const Slice::Claim& claim, const Slice::Grant& grant);
  void wake_waiters();

  // For more of a body whose length was not known.
  std::optional<Denial> admit_upload(std::uint64_t size);

  // For another turn on a WebSocket that is open.
  std::optional<Denial> objection_to_model_use();

  // What a model has used is known only afterwards, and is counted whatever the limit.
  void add_usage(std::uint64_t tokens, std::uint64_t cost);

  // For a limit that is watched elsewhere: `max_duration`, `max_memory` or `max_pids`.
  Denial note_breach(std::string_view name, const policy::Cap& cap);
  void note_near(std::string_view name, const policy::Cap& cap, const std::string& used);

  std::vector<Reading> readings();

 private:
  using Refusal = std::optional<Denial>;

  Refusal test_all(Rates rates, std::uint64_t upload);
  Refusal test_model_use(Counts::Patience patience);
  Refusal test(policy::Measure measure, std::uint64_t amount,
               Counts::Patience patience = Counts::Patience::waits);
  Refusal test_rate(const policy::Rate& rate, bool counts);
  Refusal take(policy::Measure measure, std::uint64_t amount,
               Counts::Patience patience = Counts::Patience::waits);
  Refusal pay_debts();
  void wake_all();
  Refusal refusal_at(const Counts::Look& look, policy::Measure measure, const policy::Cap& cap);
  void warn_if_near(policy::Measure measure, const policy::Cap& cap, std::uint64_t before,
                    std::uint64_t after);
  void warn(std::string_view name, const policy::Cap& cap, const std::string& used);
  Denial breach(std::string_view name, const policy::Cap& cap, std::string_view used);
  Denial unavailable(const Error& cause);
  bool is_news(std::string subject, const policy::Cap& cap);
  void report(News::Kind kind, std::string_view name, const policy::Cap& cap, std::string_view used,
              std::string_view action, std::string text);

  const std::string agent_;
  const bool is_served_;
  Newsdesk& news_;
  KillSwitch& kill_switch_;

  mutable std::mutex mutex_;
  Counts counts_;
  std::shared_ptr<const policy::Limits> limits_ = std::make_shared<policy::Limits>();
  // Usage that is yet to be written, by the measure and the period of its count.
  std::map<std::pair<policy::Measure, std::chrono::seconds>, std::uint64_t> debts_;
  std::map<std::string, Window::Time> reported_;
  std::vector<std::function<void(bool)>> waiters_;
};

}  // namespace egret::proxy
