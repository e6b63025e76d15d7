#pragma once

#include <functional>

#include "net/listener.h"
#include "net/task_group.h"
#include "proxy/pipeline/replies.h"

namespace egret::proxy {

// The operator's listener: /healthz, /readyz and /metrics. It changes nothing.
class Admin {
 public:
  Admin(std::function<Status()> readiness, std::function<std::string()> metrics)
      : readiness_(std::move(readiness)), metrics_(std::move(metrics)) {}

  // Never ends.
  net::Task<> serve(net::Listener listener);

 private:
  net::Task<> serve_client(net::Socket socket);
  Reply answer(const http::RequestHead& head) const;

  std::function<Status()> readiness_;
  std::function<std::string()> metrics_;
};

}  // namespace egret::proxy
