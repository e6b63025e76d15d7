#include "proxy/server/gateway_thread.h"

#include "proxy/server/gateway.h"

namespace egret::proxy {

Result<std::unique_ptr<GatewayThread>> GatewayThread::start(GatewayParts parts) {
  auto running = std::make_unique<GatewayThread>(std::move(parts));
  EGRET_TRY(running->thread_.call([&running] { return running->gateway_->listen(); }));
  return running;
}

GatewayThread::GatewayThread(GatewayParts parts) : parts_(std::move(parts)) {
  gateway_ = thread_.call([this] { return std::make_unique<Gateway>(parts_); });
  parts_.agent.reset();  // Its values must be wiped once a reload has replaced them.
}

// NOLINTNEXTLINE(bugprone-exception-escape): only running out of memory could throw.
GatewayThread::~GatewayThread() {
  thread_.start([this] { return gateway_->finish(); }).wait();
  thread_.call([this] { gateway_.reset(); });
}

void GatewayThread::adopt(const std::shared_ptr<const Agent>& agent) {
  thread_.call([this, &agent] { gateway_->adopt(agent); });
}

void GatewayThread::review() {
  thread_.post([this] { gateway_->review(); });
}

}  // namespace egret::proxy
