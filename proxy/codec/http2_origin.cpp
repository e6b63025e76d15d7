#include "proxy/codec/http2_origin.h"

namespace egret::proxy {

class Http2Origin::Exchange final : public OriginExchange {
 public:
  explicit Exchange(std::shared_ptr<Http2Origin> origin)
      : origin_(std::move(origin)), stream_(origin_->session_) {
    ++origin_->exchanges_;
  }
  ~Exchange() override { --origin_->exchanges_; }

  net::Task<Progress> send(const http::RequestHead& head, const http::SecretFields& secrets,
                           Body& body) override {
    const auto fields = http::fields_of(head, origin_->scheme_, secrets);
    co_return co_await stream_.send(fields, head.body, body);
  }

  net::Task<Result<http::ResponseHead, Failure>> receive(const http::RequestHead& sent) override {
    EGRET_CO_ASSIGN(Http2Stream::Head head, co_await stream_.read_head());
    if (head.too_large) co_return Failure{Side::origin, "its response's head is too large"};
    co_return http::read_response_fields(std::move(head.fields), head.ends_stream, sent);
  }

  Body& body() override { return stream_; }

 private:
  std::shared_ptr<Http2Origin> origin_;
  Http2Stream stream_;
};

Http2Origin::Http2Origin(std::unique_ptr<net::Stream> stream, Scheme scheme, Budget& budget)
    : stream_(std::move(stream)), scheme_(scheme), session_(*stream_, Side::origin, budget) {
  running_.spawn(session_.run());
}

std::unique_ptr<OriginExchange> Http2Origin::begin() {
  return std::make_unique<Exchange>(shared_from_this());
}

}  // namespace egret::proxy
