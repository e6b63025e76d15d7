// The helper: egret's binary, executed afresh so that it has none of egret's memory or environment.
// It makes the sandbox, runs on while egret is suspended, and tidies up after egret is killed.
#pragma once

#include <memory>
#include <mutex>
#include <optional>

#include "sandbox-launcher/plan.h"
#include "sandbox-launcher/process/channel.h"

namespace egret::sandbox {

// egret's side. Destroying it has the helper end the sandbox, and waits for that.
class HelperProcess {
 public:
  // The helper then waits for a plan. Loading a program takes milliseconds, so call this before
  // making one.
  static Result<std::unique_ptr<HelperProcess>> spawn();

  HelperProcess(pid_t id, Channel control) : id_(id), control_(std::move(control)) {}
  HelperProcess(const HelperProcess&) = delete;
  HelperProcess& operator=(const HelperProcess&) = delete;
  ~HelperProcess();

  // Has it start to make the sandbox.
  Status hand_over(const SandboxPlan& plan);

  // Returns the descriptors that came with its word that all is ready.
  Result<std::vector<Fd>> await_ready();

  // As Sandbox::open_socket.
  Result<Fd> open_socket(const SocketArguments& arguments);

  // Once it has said that it has finished, there is no need to wait while the kernel tidies up.
  void let_go() { finished_ = true; }

  // How many the plan has.
  std::size_t services() const { return services_; }

  const Channel& control() const { return control_; }
  const Channel& init() const { return init_; }
  const Channel& sockets() const { return sockets_; }

 private:
  pid_t id_;
  bool finished_ = false;
  std::size_t services_ = 0;
  Channel control_;
  Channel init_;
  Channel sockets_;
  std::mutex sockets_mutex_;
};

// The helper's side: what it is given.
struct Commission {
  Channel control;  // When it closes, the sandbox must end.
  Channel init;     // For init to talk to egret on.
  Channel sockets;
  SandboxPlan plan;
  bool has_terminal = false;  // Whether egret has one.
  int notices = 0;

  // Passes lines on to the operator, or returns the error that came instead.
  Status report(Say what, const Result<std::vector<std::string>>& lines);
};

// The channel to egret, if this process was executed as a helper.
std::optional<Channel> helpers_channel(int argc, char** argv);

// Fills in all but `control`.
Status receive_commission(Commission& commission);

// A plan is too large for a message.
Result<Fd> plan_as_file(const SandboxPlan& plan);

}  // namespace egret::sandbox
