#pragma once

#include <functional>
#include <memory>

#include "proxy/codec/exchange.h"
#include "proxy/codec/http1_wire.h"

namespace egret::proxy {

// One exchange on an origin's HTTP/1 connection, which it owns meanwhile.
class Http1Origin final : public OriginExchange {
 public:
  // Gets the connection back if the exchange ends cleanly and the origin keeps it open.
  using Recycler = std::function<void(std::unique_ptr<net::Stream>)>;

  Http1Origin(std::unique_ptr<net::Stream> stream, bool reused, Recycler recycle);
  ~Http1Origin() override;

  void charge_to(Budget& budget) { wire_.charge_to(budget); }

  // For a connection to a proxy. `authorization` must outlive the exchange.
  void address_proxy(std::string url_prefix, const Secret& authorization);

  net::Task<Progress> send(const http::RequestHead& head, const http::SecretFields& secrets,
                           Body& body) override;
  net::Task<Result<http::ResponseHead, Failure>> receive(const http::RequestHead& sent) override;
  Body& body() override { return wire_; }

 private:
  Failure explain(const Http1Wire::NoHead& missing);

  std::unique_ptr<net::Stream> stream_;
  Http1Wire wire_;
  Recycler recycle_;
  std::string url_prefix_;
  const Secret* proxy_authorization_ = nullptr;
  bool may_be_stale_;
  bool sent_ = false;
  bool responded_ = false;
  bool keep_alive_ = false;
};

}  // namespace egret::proxy
