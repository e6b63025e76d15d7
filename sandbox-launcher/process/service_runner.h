// How init starts the plan's services, watches them and stops them. Nothing here waits.
#pragma once

#include <chrono>
#include <optional>

#include "sandbox-launcher/process/command.h"

namespace egret::sandbox {

// Inside, and in memory. Each service has a folder here, and NAME.log.
inline constexpr std::string_view services_folder = "/run/services";

class ServiceRunner {
 public:
  // Both must outlive it.
  ServiceRunner(const SandboxPlan& plan, const Gauges& gauges) : plan_(plan), gauges_(gauges) {}

  Status begin(bool is_gated);
  bool is_starting() const { return is_starting_; }

  // While it is starting, call this after every wait. It fails if a service cannot be made ready.
  // The time does not count while the operator is being asked about a program.
  Status advance(bool waits_for_operator);

  // For each child that has ended. Returns what to tell the operator, if a service that was ready
  // has ended by itself, and fails if one that was not has.
  Result<std::optional<std::string>> note_exit(pid_t child, int status);

  // Its children that have yet to start their programs.
  std::vector<pid_t> copies_of_init() const;

  // Asks all to end. They have stopped when they have, or have had their time.
  void stop();
  bool has_stopped() const;

  // Until the next look is due. Negative if none is.
  int patience_ms() const;

 private:
  using Clock = std::chrono::steady_clock;

  struct Running {
    const Service* service = nullptr;
    Fd output;
    Child child;
    bool has_ended = false;
  };

  Result<Child> start(const Running& running, const std::vector<std::string>& words,
                      int output) const;
  Result<bool> is_ready(Running& running);
  bool port_answers(std::uint16_t port);
  static std::string account_of(const Running& running, std::string_view what);

  const SandboxPlan& plan_;
  const Gauges& gauges_;
  bool is_gated_ = false;
  bool is_starting_ = false;
  Fd nothing_;
  std::vector<Running> all_;
  std::size_t ready_ = 0;  // How many are. The following are about the next one.
  Clock::time_point deadline_;
  Clock::time_point next_check_;
  Child check_;
  Fd check_output_;
  bool check_passed_ = false;
  Fd knock_;
  bool knocks_on_ipv6_ = true;
  bool port_is_open_ = false;
  std::optional<Clock::time_point> grace_ends_;
};

}  // namespace egret::sandbox
