#pragma once

#include <optional>

#include "http/http1_parser.h"
#include "net/read_buffer.h"
#include "net/stream.h"
#include "proxy/codec/body.h"
#include "proxy/share/budget.h"

namespace egret::proxy {

// HTTP/1 messages on a stream: what is the same toward a client and toward an origin. As a Body,
// it is the body of the message that is being read.
class Http1Wire final : public Body {
 public:
  Http1Wire(net::Stream& stream, Side peer) : stream_(stream), peer_(peer) {}

  struct NoHead {
    enum class Cause { closed, timed_out, malformed };
    Cause cause = Cause::closed;
    http::Malformed flaw;
  };

  // The next head's text, good until the next read. `limit` runs from its first byte.
  net::Task<Result<std::string_view, NoHead>> read_head(std::optional<net::Time> first_byte_by,
                                                        std::optional<net::Duration> limit);

  // Between messages. Over when there may be something to read.
  net::Wait rest(net::Time deadline);

  // From now on, a head that comes in parts is claimed from `budget`, and so is what is unread now.
  // False if there is no room for that.
  bool charge_to(Budget& budget) {
    claim_ = Claim(budget);
    return claim_.resize(buffer_.size(), Need::connection);
  }

  void begin_body(http::Extent extent, bool chunked) { decoder_ = {extent, chunked}; }
  bool body_ended() const { return decoder_.done(); }
  net::Wait body_ends() { return body_ends_.wait(); }

  Result<Chunk, Failure> take() override;
  net::Wait more() override { return stream_.readable(); }
  const http::Headers& trailers() const override { return decoder_.trailers(); }

  // Writes `head` and what is ready of the body at once, and then the rest as it comes. The head is
  // wiped, since a request's holds credentials. A body with no framing ends with the stream.
  net::Task<Progress> send(Secret head, http::Extent extent, bool chunked, Body& body);

  // Whether send() has tried to write since forget_sent().
  bool has_sent() const { return has_sent_; }
  void forget_sent() { has_sent_ = false; }

  net::ReadBuffer& unread() { return buffer_; }

 private:
  Failure failure(const Error& error, Failure::Kind kind = Failure::Kind::broken) const {
    return {peer_, error.message, kind};
  }

  net::Stream& stream_;
  Side peer_;
  net::ReadBuffer buffer_;
  Claim claim_;
  http::BodyDecoder decoder_;
  net::Signal body_ends_;
  bool has_sent_ = false;
};

}  // namespace egret::proxy
