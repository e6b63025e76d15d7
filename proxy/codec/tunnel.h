// A connection that is not inspected, dressed as an exchange so that it takes the one pipeline:
// a CONNECT whose two bodies are the connection's two directions.
#pragma once

#include <memory>

#include "net/socket.h"
#include "proxy/codec/exchange.h"
#include "proxy/codec/http1_wire.h"

namespace egret::proxy {

// What a client has asked for its connection with, and so what answer it waits for.
enum class Opening { none, connect, socks5 };

// The answer that lets it go ahead.
std::string acceptance_of(Opening opening);

// Writes such an answer. False if the client is gone.
net::Task<bool> tell_client(net::Socket& socket, std::string answer);

class TunnelClient final : public ClientExchange {
 public:
  TunnelClient(net::Socket& socket, Opening opening, std::optional<http::Malformed> flaw);
  ~TunnelClient() override;

  http::RequestHead& head() override { return head_; }
  const std::optional<http::Malformed>& flaw() const override { return flaw_; }
  Body& body() override { return wire_; }
  net::Task<Progress> send_interim(const http::ResponseHead& /*head*/) override { co_return {}; }
  net::Task<Progress> respond(const http::ResponseHead& head, Body& body) override;
  bool has_responded() const override { return responded_; }

  // A client that has finished sending may still be reading.
  net::Task<> hang_up() override { co_await net::forever(); }

 private:
  net::Socket& socket_;
  Opening opening_;
  std::optional<http::Malformed> flaw_;
  Http1Wire wire_;
  http::RequestHead head_;
  bool responded_ = false;
  bool complete_ = false;
};

class TunnelOrigin final : public OriginExchange {
 public:
  explicit TunnelOrigin(std::unique_ptr<net::Stream> stream);
  ~TunnelOrigin() override;

  net::Task<Progress> send(const http::RequestHead& head, const http::SecretFields& secrets,
                           Body& body) override;
  net::Task<Result<http::ResponseHead, Failure>> receive(const http::RequestHead& sent) override;
  Body& body() override { return wire_; }

 private:
  std::unique_ptr<net::Stream> stream_;
  Http1Wire wire_;
  bool sent_ = false;
};

}  // namespace egret::proxy
