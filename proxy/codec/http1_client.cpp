#include "proxy/codec/http1_client.h"

#include "http/http1_writer.h"
#include "proxy/limits.h"

namespace egret::proxy {

net::Task<bool> Http1Client::next_request() {
  if (!answered_ || !keep_alive_) co_return false;
  const net::Duration idle_time =
      has_responded() ? limits::client_idle_time : limits::request_head_time;
  forget_request();
  // An idle connection waits here, where it costs the least memory.
  const net::Time deadline = net::Clock::now() + idle_time;
  const bool in_time = co_await wire_.rest(deadline);
  if (!in_time) co_return false;
  const auto text = co_await wire_.read_head(deadline, limits::request_head_time);
  if (!text && wire_.unread().empty()) co_return false;

  begin_request(text);
  co_return true;
}

void Http1Client::forget_request() {
  head_ = {};
  hop_ = {};
  wire_.forget_sent();
}

void Http1Client::begin_request(const Result<std::string_view, Http1Wire::NoHead>& text) {
  answered_ = false;
  const auto hop = text ? http::parse_request(*text, head_) : text.error().flaw;
  if (hop) {
    hop_ = *hop;
    wire_.begin_body(head_.body, hop_.chunked);
    if (head_.body.is_empty()) wire_.unread().release();
  } else {
    flaw_ = hop.error();
    // Nothing more is read as a request, so none of it need be kept.
    wire_.unread().consume(wire_.unread().size());
    wire_.unread().release();
  }
}

net::Task<Progress> Http1Client::send_interim(const http::ResponseHead& head) {
  if (hop_.version_1_0) co_return {};
  const std::string text = http::write_response(head, {});
  within_interim_ = true;
  const Status written = co_await net::write_all(stream_, text);
  within_interim_ = false;
  if (!written) co_return Failure{Side::client, written.error().message};
  co_return {};
}

net::Task<Progress> Http1Client::respond(const http::ResponseHead& head, Body& body) {
  using Kind = http::Extent::Kind;
  const bool chunked = head.body.kind == Kind::open && !hop_.version_1_0;
  upgraded_ = head.body.is_tunnel();
  ends_with_stream_ = upgraded_ || (head.body.kind == Kind::open && !chunked);
  // After an early response nobody knows whether the rest of the request's body will follow.
  keep_alive_ = hop_.keep_alive && wire_.body_ended() && !ends_with_stream_ && !closing_.is_set();

  Secret text(http::write_response(head, {hop_.version_1_0, keep_alive_}));
  auto sent = co_await wire_.send(std::move(text), head.body, chunked, body);
  answered_ = sent.ok();
  co_return sent;
}

net::Task<> Http1Client::hang_up() {
  // A tunnel's reader passes its end on, and a client with a request in line is still there.
  while (!upgraded_ && (!wire_.body_ended() || wire_.unread().empty())) {
    const net::Pulse pulse = stream_.pulse();
    if (pulse == net::Pulse::closed) co_return;
    if (pulse == net::Pulse::quiet) {
      co_await stream_.readable();
    } else {
      co_await wire_.body_ends();
    }
  }
  co_await net::forever();
}

net::Task<> Http1Client::close() {
  if (!answered_) {
    if (ends_with_stream_) stream_.abort();
    co_return;
  }
  stream_.finish();
  // Closing with input unread would reset the connection, and take the response with it.
  const net::Time deadline = net::Clock::now() + limits::linger_time;
  net::ReadBuffer& input = wire_.unread();
  while (!keep_alive_ && net::Clock::now() < deadline) {
    input.consume(input.size());
    input.release();
    co_await stream_.readable().or_until(deadline);
    const auto received = input.fill(stream_);
    if (!received || received->ended) break;
  }
}

}  // namespace egret::proxy
