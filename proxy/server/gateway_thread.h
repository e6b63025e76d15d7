#pragma once

#include <memory>

#include "net/loop_thread.h"
#include "proxy/server/gateway_parts.h"

namespace egret::proxy {

class Gateway;

// Runs a sandbox's gateway on a thread of its own. Destroy it when the clients are gone.
class GatewayThread {
 public:
  // Returns when the gateway is listening.
  static Result<std::unique_ptr<GatewayThread>> start(GatewayParts parts);

  explicit GatewayThread(GatewayParts parts);
  ~GatewayThread();

  // Returns when `agent` is in force.
  void adopt(const std::shared_ptr<const Agent>& agent);

  // Has it act on the agent's kill switch. It does not wait.
  void review();

 private:
  GatewayParts parts_;
  net::LoopThread thread_;
  std::unique_ptr<Gateway> gateway_;  // The thread's.
};

}  // namespace egret::proxy
