#include "proxy/codec/http2_client.h"

#include "net/loop.h"
#include "net/task_group.h"
#include "proxy/codec/http2_session.h"
#include "proxy/limits.h"

namespace egret::proxy {
namespace {

class Http2Client final : public ClientExchange {
 public:
  explicit Http2Client(Http2Stream& stream) : stream_(stream) {}

  // False if the client gave the stream up before it had said what it wanted.
  net::Task<bool> read_request(Scheme scheme) {
    // Nearly every head is whole by then, and needs no timer.
    co_await net::Loop::current().soon();
    std::optional<Result<Http2Stream::Head, Failure>> in_time;
    if (stream_.has_head()) {
      in_time = co_await stream_.read_head();
    } else {
      in_time = co_await net::within(limits::request_head_time, stream_.read_head());
    }
    auto head = in_time ? std::move(*in_time)
                        : Failure{Side::client, "the head did not arrive in time",
                                  Failure::Kind::malformed};
    http::Headers fields = std::move(head ? head->fields : stream_.partial_head());
    flaw_ =
        http::read_request_fields(std::move(fields), stream_.ended_without_body(), scheme, head_);
    if (!head) flaw_ = {head.error().message};
    if (head && head->too_large) flaw_ = {"the head is past the limits on its size", true};
    co_return head || head.error().kind == Failure::Kind::malformed;
  }

  http::RequestHead& head() override { return head_; }
  const std::optional<http::Malformed>& flaw() const override { return flaw_; }
  Body& body() override { return stream_; }
  bool has_responded() const override { return stream_.has_sent_head(); }
  net::Task<> hang_up() override { return stream_.aborted(); }

  net::Task<Progress> send_interim(const http::ResponseHead& head) override {
    const std::string status = std::to_string(head.status);
    co_return stream_.send_interim(http::fields_of(head, status));
  }

  net::Task<Progress> respond(const http::ResponseHead& head, Body& body) override {
    const std::string status = std::to_string(head.status);
    const auto fields = http::fields_of(head, status);
    co_return co_await stream_.send(fields, head.body, body);
  }

 private:
  Http2Stream& stream_;
  http::RequestHead head_;
  std::optional<http::Malformed> flaw_;
};

net::Task<> serve_stream(std::unique_ptr<Http2Stream> stream, Scheme scheme,
                         const ExchangeHandler& handle) {
  Http2Client client(*stream);
  const bool has_request = co_await client.read_request(scheme);
  if (has_request) co_await handle(client);
}

// python-h2 takes any GOAWAY for the end of its open streams, so a lone one is left to finish
// first.
net::Task<> announce_closing(Http2Session& session, net::TaskGroup& exchanges,
                             net::Latch& closing) {
  co_await closing.wait();
  if (exchanges.size() > 0) co_await exchanges.one_ends();
  session.announce_shutdown();
  co_await net::forever();
}

}  // namespace

net::Task<> serve_http2(net::Stream& stream, Scheme scheme, ExchangeHandler handle,
                        net::Latch& closing, Budget& budget) {
  std::optional<Http2Session> session;
  net::TaskGroup exchanges;
  session.emplace(stream, Side::client, budget, [&](std::unique_ptr<Http2Stream> opened) {
    exchanges.spawn(serve_stream(std::move(opened), scheme, handle));
  });
  co_await net::until(session->run(), announce_closing(*session, exchanges, closing));
}

}  // namespace egret::proxy
