#pragma once

#include <thread>

#include "cli/live/live_agents.h"
#include "cli/run/options.h"
#include "proxy/server/gateway_thread.h"

namespace egret::cli {

// Adds to a policy what the command line and the machine say: `--allow`, host ports and proxies.
Status add_run_options(PolicyFile& policy, const RunOptions& options);

// Keeps a sandboxed run up to date, from a thread of its own: it answers `egret reload` and
// `egret allow`, and follows the credentials' sources. A policy is never reloaded unasked.
// While it lives, `agents` is that thread's.
class RunKeeper {
 public:
  RunKeeper(LiveAgents& agents, RunLog& log, proxy::GatewayThread& gateway,
            const RunOptions& options, const Path& state_folder);
  ~RunKeeper();

 private:
  Status fit_to_sandbox(PolicyFile& policy) const;
  control::Message answer(const control::Message& request);
  void keep();

  LiveAgents& agents_;
  const PolicyFile first_;  // The policy that the sandbox was made from.
  std::unique_ptr<control::Registration> registration_;
  Fd stop_;
  std::thread thread_;
};

}  // namespace egret::cli
