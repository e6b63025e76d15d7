#include "proxy/codec/tunnel.h"

#include "http/http1_writer.h"
#include "proxy/codec/socks5.h"

namespace egret::proxy {
namespace {

constexpr http::Extent whole_connection{http::Extent::Kind::tunnel};

}  // namespace

std::string acceptance_of(Opening opening) {
  if (opening == Opening::connect) return "HTTP/1.1 200 Connection established\r\n\r\n";
  return opening == Opening::socks5 ? socks5::reply(socks5::Answer::succeeded) : "";
}

net::Task<bool> tell_client(net::Socket& socket, std::string answer) {
  const Status written = co_await net::write_all(socket, answer);
  co_return written.ok();
}

TunnelClient::TunnelClient(net::Socket& socket, Opening opening,
                           std::optional<http::Malformed> flaw)
    : socket_(socket),
      opening_(opening),
      flaw_(std::move(flaw)),
      wire_(socket, Side::client),
      head_{.method = "CONNECT", .body = whole_connection} {
  wire_.begin_body(whole_connection, false);
}

TunnelClient::~TunnelClient() {
  if (!complete_) socket_.abort();
}

net::Task<Progress> TunnelClient::respond(const http::ResponseHead& head, Body& body) {
  responded_ = true;
  Progress sent;
  if (head.body.is_tunnel()) {
    sent = co_await wire_.send(Secret(acceptance_of(opening_)), head.body, false, body);
  } else if (opening_ == Opening::connect) {
    Secret text(http::write_response(head, {.keep_alive = false}));
    sent = co_await wire_.send(std::move(text), head.body, false, body);
  } else if (opening_ == Opening::socks5) {
    using socks5::Answer;
    TextBody nothing;
    Secret text(socks5::reply(head.status < 500 ? Answer::not_allowed : Answer::unreachable));
    sent = co_await wire_.send(std::move(text), {}, false, nothing);
  } else {
    co_return {};  // A reset is the only refusal that it understands.
  }
  complete_ = sent.ok();
  co_return sent;
}

TunnelOrigin::TunnelOrigin(std::unique_ptr<net::Stream> stream)
    : stream_(std::move(stream)), wire_(*stream_, Side::origin) {
  wire_.begin_body(whole_connection, false);
}

TunnelOrigin::~TunnelOrigin() {
  if (!sent_) stream_->abort();
}

net::Task<Progress> TunnelOrigin::send(const http::RequestHead& /*head*/,
                                       const http::SecretFields& /*secrets*/, Body& body) {
  auto sent = co_await wire_.send(Secret(), whole_connection, false, body);
  sent_ = sent.ok();
  co_return sent;
}

net::Task<Result<http::ResponseHead, Failure>> TunnelOrigin::receive(
    const http::RequestHead& /*sent*/) {
  co_return http::ResponseHead{.status = 200, .body = whole_connection};
}

}  // namespace egret::proxy
