#pragma once

#include <memory>
#include <string>
#include <variant>

#include "net/task.h"
#include "proxy/codec/exchange.h"
#include "proxy/pipeline/denial.h"

namespace egret::proxy {

// A request's body, read to its end for the inspectors. It counts against `held`, the bytes that
// all such bodies on this loop hold, for as long as it lives.
class WholeBody {
 public:
  using Lack = std::variant<Denial, Failure>;

  explicit WholeBody(std::size_t& held) : held_(held) {}
  WholeBody(const WholeBody&) = delete;
  WholeBody& operator=(const WholeBody&) = delete;
  ~WholeBody() { held_ -= size_; }

  // Tells a client that waits for `100 Continue` to go on. `body` is the client's.
  net::Task<Result<std::shared_ptr<const std::string>, Lack>> read(ClientExchange& client,
                                                                   const http::RequestHead& head,
                                                                   Body& body);

 private:
  std::size_t& held_;
  std::size_t size_ = 0;
};

}  // namespace egret::proxy
