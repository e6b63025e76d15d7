#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "http/http2_fields.h"
#include "net/task.h"
#include "proxy/codec/body.h"
#include "proxy/share/budget.h"

namespace egret::proxy {

class Http2Session;

// One HTTP/2 stream, toward a client or an origin. As a Body, it is the body that is being read.
// Destroying it while it is open resets it. It must not outlive its session.
class Http2Stream final : public Body {
 public:
  struct Head {
    http::Headers fields;
    bool ends_stream = false;
    bool too_large = false;  // Then `fields` has only the first of them.
  };

  explicit Http2Stream(Http2Session& session);
  Http2Stream(const Http2Stream&) = delete;
  Http2Stream& operator=(const Http2Stream&) = delete;
  ~Http2Stream() override;

  // After a failure, partial_head() has whatever fields came before it.
  net::Task<Result<Head, Failure>> read_head();
  http::Headers& partial_head() { return arriving_.fields; }
  bool ended_without_body() const {
    return ended_ && inbox_.empty() && trailers_.empty() && !overflowed_;
  }

  // The peer gets credit for a chunk when the next is asked for.
  Result<Chunk, Failure> take() override;
  net::Wait more() override {
    return inbox_.empty() && !ended_ && !closed_ && !overflowed_ ? changed_.wait() : net::Wait();
  }
  const http::Headers& trailers() const override { return trailers_; }

  Progress send_interim(std::span<const http::OutgoingField> fields);

  // Sends a request, which opens the stream, or a response. `fields` is not used after the first
  // wait. Ends when the last frame has been written out.
  net::Task<Progress> send(std::span<const http::OutgoingField> fields, http::Extent extent,
                           Body& body);
  bool has_head() const { return !heads_.empty(); }
  bool has_sent_head() const { return head_submitted_; }

  // Ends if the stream is closed before send() has finished.
  net::Task<> aborted();

 private:
  friend class Http2Session;

  // The session calls these from nghttp2's callbacks.
  void add_field(std::string_view name, std::string_view value);
  void end_fields(bool ends_stream);
  void add_data(std::string_view bytes);
  void end_input();
  void close(Failure why);
  std::optional<Chunk> give(std::size_t most);

  net::Task<Progress> send_body(Body& body, Chunk chunk);
  std::size_t cost() const;

  Http2Session& session_;
  Claim claim_;
  Claim window_claim_;
  std::int32_t id_ = 0;
  net::Signal changed_;
  std::optional<Failure> closed_;  // What to tell whoever still wants something of the stream.

  Head arriving_;
  std::vector<Head> heads_;
  bool has_final_head_ = false;
  std::size_t fields_size_ = 0;  // Of all its heads.
  bool overflowed_ = false;      // Its body was dropped, for want of memory.
  std::string inbox_;
  std::string lent_;
  http::Headers trailers_;
  bool ended_ = false;
  std::size_t extra_window_ = 0;
  std::size_t read_since_growth_ = 0;

  bool head_submitted_ = false;
  bool head_written_ = false;
  std::optional<Chunk> outgoing_;
  const http::Headers* outgoing_trailers_ = nullptr;
  bool end_written_ = false;
};

}  // namespace egret::proxy
