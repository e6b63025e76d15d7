#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <unordered_map>
#include <vector>

#include "net/stream.h"
#include "proxy/codec/http2_stream.h"

struct nghttp2_session;

namespace egret::proxy {

// An HTTP/2 connection, through nghttp2: what is the same toward a client and toward an origin.
//
// nghttp2's callbacks only store what they are given and wake whoever waits for it. Each stream
// has a window of its own, and the connection's is given back at once, so that a stream which
// nobody reads holds up no other.
class Http2Session {
 public:
  // Is given each stream that a client opens.
  using Acceptor = std::function<void(std::unique_ptr<Http2Stream>)>;

  Http2Session(net::Stream& stream, Side peer, Budget& budget, Acceptor accept = {});
  Http2Session(const Http2Session&) = delete;
  Http2Session& operator=(const Http2Session&) = delete;
  ~Http2Session();

  // Ends with the connection, or when it has been idle for too long, and closes every stream.
  net::Task<> run();

  // Toward a client: a GOAWAY that refuses none of the streams already on their way.
  void announce_shutdown();

  // Toward an origin: whether new requests are taken at all, and how many at once. That is one
  // until the origin's settings have come.
  bool is_open() const;
  std::size_t capacity() const;
  bool is_settling() const { return !has_settings_ && is_open(); }
  net::Wait settles() { return settled_.wait(); }

 private:
  friend class Http2Stream;
  struct Callbacks;
  struct Deleter {
    void operator()(nghttp2_session* session) const;
  };

  void submit_head(Http2Stream& stream, std::span<const http::OutgoingField> fields, bool has_body);
  void submit_interim(Http2Stream& stream, std::span<const http::OutgoingField> fields);
  void resume(std::int32_t id);
  void give_credit(Http2Stream& stream, std::size_t size);
  void reject(Http2Stream& stream, std::string_view flaw);
  void reject(Http2Stream& stream, Failure why);
  void release(Http2Stream& stream);

  Http2Stream* find(std::int32_t id) const;
  bool claim_queue(std::span<const http::OutgoingField> added = {});
  void want_to_write();
  net::Task<> read_frames();
  net::Task<> write_frames();
  Status gather_frames(std::string& out);

  net::Stream& stream_;
  Side peer_;
  Budget& budget_;
  Claim claim_;
  std::size_t queued_fields_size_ = 0;  // Of the heads submitted since the queue was last empty.
  Acceptor accept_;
  std::unique_ptr<nghttp2_session, Deleter> session_;
  std::unordered_map<std::int32_t, Http2Stream*> streams_;
  mutable Http2Stream* latest_ = nullptr;  // Found last. Each field of a head asks for it again.
  std::vector<std::unique_ptr<Http2Stream>> opened_;  // Since the last call of accept_.

  bool has_settings_ = false;
  net::Signal settled_;

  bool has_output_ = true;
  bool holds_secret_ = false;  // Whether the output may.
  net::Signal output_;
  net::Signal written_;
  std::optional<std::string> end_;  // Why the connection is over.
};

}  // namespace egret::proxy
