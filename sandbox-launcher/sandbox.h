#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string_view>

#include "base/fd.h"
#include "base/result.h"
#include "sandbox-launcher/plan.h"
#include "sandbox-launcher/process/helper.h"

namespace egret::sandbox {

// Something that the operator should hear of, such as a change to `.git` that was undone.
struct Notice {
  std::string kind;  // A word for the log.
  std::string message;
};

// Each is called on the thread that runs the sandbox.
struct Observer {
  std::function<void()> started = [] {};
  std::function<void(const Notice&)> notice = [](const Notice&) {};
  std::function<void(Resource)> over_limit = [](Resource) {};
};

// The code of run()'s error if the command did not end by itself, or by a signal from inside.
inline constexpr int ended_from_outside = ECANCELED;

// A prepared sandbox. Destroying it ends everything inside.
class Sandbox {
 public:
  virtual ~Sandbox() = default;

  // A new socket (non-blocking, close-on-exec) that belongs to the sandbox's network. It is how
  // the gateway listens inside. Safe to call from any thread, also during run().
  virtual Result<Fd> open_socket(int domain, int type, int protocol) = 0;

  // gVisor's sockets cannot be handed out. There, this is a channel to a relay inside, for
  // net::Relay, and open_socket() fails. It lives as long as the sandbox.
  virtual std::optional<int> relay() const { return std::nullopt; }

  // From now on no program starts inside without a word on this channel: see commands/launch.h.
  // Call it before run(), and never under gVisor. The run ends if the channel is closed.
  Result<Channel> open_gate() const;

  // Starts the services, then the command, and stands in for it (terminal, signals, job control)
  // until it ends and nothing is left inside. Returns its exit status, or 128 + the signal that
  // killed it. An error means that it never started, or that the sandbox could not be kept safe.
  // Call it once, on the main thread; every other thread must block all signals.
  virtual Result<int> run(const Observer& observer) = 0;

  // Has the helper end everything inside, and so run() too. It does not wait. Safe on any thread.
  void kill() const;

 protected:
  explicit Sandbox(std::unique_ptr<HelperProcess> helper) : helper_(std::move(helper)) {}
  HelperProcess& helper() const { return *helper_; }

 private:
  std::unique_ptr<HelperProcess> helper_;
};

// Has the helper make the namespaces or the container, and apply the plan. It does not wait.
Status order(const SandboxPlan& plan, HelperProcess& helper);

// Waits for that. The command is not started yet.
Result<std::unique_ptr<Sandbox>> prepare(const SandboxPlan& plan,
                                         std::unique_ptr<HelperProcess> helper);

// If this process was executed as a sandbox's helper, does that job and returns the exit status.
// main() calls this before anything else.
std::optional<int> run_helper_if_asked(int argc, char** argv);

}  // namespace egret::sandbox
