#pragma once

#include "proxy/codec/exchange.h"
#include "proxy/pipeline/stage.h"

namespace egret::proxy {

// The exchange with a request's deputy, whose answer is then filtered and relayed like an origin's.
class DeputyOrigin final : public OriginExchange {
 public:
  DeputyOrigin(const Request& request, Journal& journal) : request_(request), journal_(journal) {}

  // The deputy has the whole request already.
  net::Task<Progress> send(const http::RequestHead& /*head*/, const http::SecretFields& /*secrets*/,
                           Body& /*body*/) override {
    co_return {};
  }

  net::Task<Result<http::ResponseHead, Failure>> receive(
      const http::RequestHead& /*sent*/) override {
    auto reply = co_await request_.deputy->answer(request_, journal_);
    if (!reply) co_return Failure{Side::origin, reply.error().message};
    text_ = std::move(reply->body);
    body_ = TextBody(text_);
    co_return std::move(reply->head);
  }

  Body& body() override { return body_; }

 private:
  const Request& request_;
  Journal& journal_;
  std::string text_;
  TextBody body_;
};

}  // namespace egret::proxy
