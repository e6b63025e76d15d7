#pragma once

#include <memory>
#include <string>
#include <variant>

#include "net/task.h"
#include "proxy/codec/exchange.h"
#include "proxy/pipeline/denial.h"
#include "proxy/share/budget.h"

namespace egret::proxy {

// A request's body, read to its end for the inspectors. It has a claim on the agent's memory
// for as long as it lives.
class WholeBody {
 public:
  using Lack = std::variant<Denial, Failure>;

  explicit WholeBody(Budget& budget) : claim_(budget) {}

  // Tells a client that waits for `100 Continue` to go on. `body` is the client's.
  net::Task<Result<std::shared_ptr<const std::string>, Lack>> read(ClientExchange& client,
                                                                   const http::RequestHead& head,
                                                                   Body& body);

 private:
  Claim claim_;
};

}  // namespace egret::proxy
