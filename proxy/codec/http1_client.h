#pragma once

#include "proxy/codec/exchange.h"
#include "proxy/codec/http1_wire.h"
#include "proxy/codec/login.h"

namespace egret::proxy {

// A client's HTTP/1 connection, and the exchange that is current on it.
class Http1Client final : public ClientExchange {
 public:
  // Once `closing` is set, the next response is the connection's last, and says so.
  Http1Client(net::Stream& stream, const net::Latch& closing)
      : stream_(stream), closing_(closing), wire_(stream, Side::client) {}

  // Begins the next exchange. False if the connection can carry no more; call close() then.
  net::Task<bool> next_request();

  // Lets the client read what it was sent, even if it is still sending.
  net::Task<> close();

  // See Http1Wire. Call it after each request's head.
  bool charge_to(Budget& budget) { return wire_.charge_to(budget); }

  // What has been read past the current head, for when a CONNECT takes the stream from HTTP.
  std::string_view unread() { return wire_.unread().text(); }

  // The current request's proxy credentials.
  std::optional<Login> login() const {
    if (hop_.proxy_authorization.empty()) return std::nullopt;
    return Login::from_header(hop_.proxy_authorization);
  }

  http::RequestHead& head() override { return head_; }
  const std::optional<http::Malformed>& flaw() const override { return flaw_; }
  Body& body() override { return wire_; }
  net::Task<Progress> send_interim(const http::ResponseHead& head) override;
  net::Task<Progress> respond(const http::ResponseHead& head, Body& body) override;
  bool has_responded() const override { return wire_.has_sent() || within_interim_; }
  net::Task<> hang_up() override;

 private:
  void forget_request();
  void begin_request(const Result<std::string_view, Http1Wire::NoHead>& text);

  net::Stream& stream_;
  const net::Latch& closing_;
  Http1Wire wire_;
  http::RequestHead head_;
  std::optional<http::Malformed> flaw_;
  http::Hop hop_;
  bool answered_ = true;
  bool keep_alive_ = true;
  bool upgraded_ = false;
  bool within_interim_ = false;  // No reply can follow one that was cancelled half way.
  bool ends_with_stream_ = false;
};

}  // namespace egret::proxy
