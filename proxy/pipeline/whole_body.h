#pragma once

#include <memory>
#include <string>
#include <variant>

#include "net/task.h"
#include "proxy/codec/exchange.h"
#include "proxy/pipeline/stage.h"
#include "proxy/share/budget.h"

namespace egret::proxy {

// A request's body, read for the inspectors to its end, or as far as they need. It has a claim on
// the agent's memory for as long as it lives.
class WholeBody {
 public:
  using Lack = std::variant<Denial, Failure>;

  struct Read {
    std::shared_ptr<const std::string> text;
    bool is_whole = true;
  };

  explicit WholeBody(Budget& budget) : claim_(budget) {}

  // Tells a client that waits for `100 Continue` to go on. `body` is the client's. With no
  // `is_enough`, it is read to its end.
  net::Task<Result<Read, Lack>> read(ClientExchange& client, const http::RequestHead& head,
                                     Body& body, PrefixTest is_enough);

 private:
  Claim claim_;
  bool has_asked_ = false;
};

}  // namespace egret::proxy
