#pragma once

#include <memory>

#include "base/destination.h"
#include "net/task_group.h"
#include "proxy/codec/exchange.h"
#include "proxy/codec/http2_session.h"

namespace egret::proxy {

// An origin's HTTP/2 connection. Its exchanges share it, and keep it alive.
class Http2Origin : public std::enable_shared_from_this<Http2Origin> {
 public:
  Http2Origin(std::unique_ptr<net::Stream> stream, Scheme scheme, Budget& budget);

  bool is_open() const { return session_.is_open(); }
  bool has_room() const { return is_open() && exchanges_ < session_.capacity(); }
  bool is_settling() const { return session_.is_settling(); }
  net::Wait settles() { return session_.settles(); }
  std::unique_ptr<OriginExchange> begin();

 private:
  class Exchange;

  std::unique_ptr<net::Stream> stream_;
  Scheme scheme_;
  Http2Session session_;
  std::size_t exchanges_ = 0;
  net::TaskGroup running_;
};

}  // namespace egret::proxy
