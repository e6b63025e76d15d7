#pragma once

#include <thread>

#include "cli/live/presence.h"
#include "cli/run/options.h"
#include "proxy/server/gateway_thread.h"
#include "sandbox-launcher/sandbox.h"

namespace egret::cli {

class CommandGate;

// Adds to a policy what the command line and the machine say: `--allow`, host ports and proxies.
Status add_run_options(PolicyFile& policy, const RunOptions& options);

// Keeps a sandboxed run up to date, from a thread of its own: it answers `egret reload` and
// `egret allow`, and follows the credentials' sources. A policy is never reloaded unasked.
// It also owns the gate on commands, if the policy calls for one.
// While it lives, `agents` and `presence` are that thread's, and the run is overseen.
class RunKeeper {
 public:
  RunKeeper(LiveAgents& agents, RunLog& log, Presence& presence, proxy::GatewayThread& gateway,
            const RunOptions& options);
  ~RunKeeper();

  // SIGTERM must be held back for the command by now. Both must outlive the keeper.
  Status start(sandbox::Sandbox& box, const sandbox::SandboxPlan& plan);

 private:
  Status fit_to_sandbox(PolicyFile& policy) const;
  Status fit_outlets(const PolicyFile& policy) const;
  void fit_limits(PolicyFile& policy) const;
  void fit_commands(PolicyFile& policy) const;
  control::Message answer(const control::Message& request);
  void keep();

  LiveAgents& agents_;
  Presence& presence_;
  proxy::GatewayThread& gateway_;
  const RunOptions& options_;
  const PolicyFile first_;  // The policy that the sandbox was made from.
  std::unique_ptr<CommandGate> gate_;
  Fd stop_;
  std::thread thread_;
};

}  // namespace egret::cli
