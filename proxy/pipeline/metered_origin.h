#pragma once

#include "proxy/codec/exchange.h"
#include "proxy/share/share.h"

namespace egret::proxy {

// A body that keeps to its agent's share. It claims what its source holds and the copies that
// relaying makes of a chunk, fails if there is no room for them, and pauses while the agent rests.
class MeteredBody final : public Body {
 public:
  MeteredBody(Share& share, Side sender, std::size_t copies)
      : pace_(share.pace()), claim_(share.memory()), sender_(sender), copies_(copies) {}

  Body& around(Body& source) {
    source_ = &source;
    return *this;
  }

  Result<Chunk, Failure> take() override;
  net::Wait more() override { return paused_ ? pace_.rest_ends() : source_->more(); }
  const http::Headers& trailers() const override { return source_->trailers(); }

 private:
  Pace& pace_;
  Claim claim_;
  Side sender_;
  std::size_t copies_;
  Body* source_ = nullptr;
  std::size_t largest_chunk_ = 0;  // Buffers keep their size.
  bool paused_ = false;
};

// An origin's exchange, with both bodies metered.
class MeteredOrigin final : public OriginExchange {
 public:
  // An upload that `is_whole` has a claim of its own, and only its framing copies it.
  MeteredOrigin(OriginExchange& origin, Share& share, bool is_whole)
      : origin_(origin),
        upload_(share, Side::client, is_whole ? 1 : copies_of_chunk),
        download_(share, Side::origin, copies_of_chunk) {}

  net::Task<Progress> send(const http::RequestHead& head, const http::SecretFields& secrets,
                           Body& body) override {
    return origin_.send(head, secrets, upload_.around(body));
  }
  net::Task<Result<http::ResponseHead, Failure>> receive(const http::RequestHead& sent) override {
    return origin_.receive(sent);
  }
  Body& body() override { return download_.around(origin_.body()); }

 private:
  static constexpr std::size_t copies_of_chunk = 3;  // As read, as filtered and as framed.

  OriginExchange& origin_;
  MeteredBody upload_;
  MeteredBody download_;
};

}  // namespace egret::proxy
