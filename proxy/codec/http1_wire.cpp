#include "proxy/codec/http1_wire.h"

#include "base/text.h"
#include "http/http1_writer.h"
#include "net/loop.h"

namespace egret::proxy {
namespace {

constexpr std::size_t tls_record_size = std::size_t{16} * 1024;

// Other protocols are told at once, since their peers would wait for an answer.
bool may_be_http(std::string_view start) {
  const auto line_end = start.find('\n');
  return is_alnum(start.front()) &&
         (line_end == std::string_view::npos || contains(start.substr(0, line_end), "HTTP/"));
}

}  // namespace

net::Task<Result<std::string_view, Http1Wire::NoHead>> Http1Wire::read_head(
    std::optional<net::Time> first_byte_by, std::optional<net::Duration> limit) {
  using Cause = NoHead::Cause;
  http::HeadScanner scanner;
  std::optional<net::Time> deadline = first_byte_by;
  for (;;) {
    // Some clients send a line end after a body.
    while (buffer_.text().starts_with("\r\n")) buffer_.consume(2);
    if (const std::string_view text = buffer_.text(); !text.empty() && text != "\r") {
      if (!may_be_http(text)) co_return NoHead{Cause::malformed, {"it is not HTTP"}};
      const auto size = scanner.scan(text);
      if (!size) co_return NoHead{Cause::malformed, size.error()};
      buffer_.consume(*size);
      if (*size > 0) co_return text.substr(0, *size);
      if (limit) deadline = net::Clock::now() + *std::exchange(limit, std::nullopt);
    }

    buffer_.release();
    if (!claim_.resize(buffer_.size(), Need::connection))
      co_return NoHead{Cause::malformed,
                       {"there is no memory left for the rest of its head", true}};
    if (deadline) {
      const bool in_time = co_await stream_.readable().or_until(*deadline);
      if (!in_time) co_return NoHead{Cause::timed_out, {"the head did not arrive in time"}};
    } else {
      co_await stream_.readable();
    }
    const auto received = buffer_.fill(stream_);
    if (!received) co_return NoHead{Cause::closed, {received.error().message}};
    if (received->ended) co_return NoHead{Cause::closed, {"the connection closed"}};
    if (received->size > 0) co_await net::Loop::current().in_step();
  }
}

net::Wait Http1Wire::rest(net::Time deadline) {
  if (!buffer_.empty()) return {};
  buffer_.release();
  claim_.shrink_to(0);
  return stream_.readable().or_until(deadline);
}

Result<Chunk, Failure> Http1Wire::take() {
  for (;;) {
    const auto step = decoder_.decode(buffer_.bytes());
    if (!step) return failure(step.error(), Failure::Kind::malformed);
    buffer_.consume(step->consumed);
    if (decoder_.done()) body_ends_.notify();
    if (decoder_.done() || !step->data.empty()) return Chunk{step->data, decoder_.done()};

    const auto received = buffer_.fill(stream_);
    if (!received) return failure(received.error());
    if (received->ended) {
      if (const auto end = decoder_.end_of_input(); !end) return failure(end.error());
    } else if (received->size == 0) {
      return Chunk{};
    }
  }
}

net::Task<Progress> Http1Wire::send(Secret head, http::Extent extent, bool chunked, Body& body) {
  const bool unframed = !chunked && !extent.is_empty() && extent.kind != http::Extent::Kind::sized;
  std::uint64_t total = 0;
  for (;;) {
    EGRET_CO_ASSIGN(const Chunk chunk, body.take());
    total += chunk.bytes.size();
    // One byte too many would be read as the start of a message that nobody has judged.
    if (!chunked && !unframed && (total > extent.size || (chunk.last && total < extent.size))) {
      co_return Failure{peer_ == Side::client ? Side::origin : Side::client,
                        "the body's length is not the declared one", Failure::Kind::malformed};
    }

    std::string framed;
    if (chunked) http::write_chunk(chunk.bytes, framed);
    if (chunked && chunk.last) http::write_last_chunk(body.trailers(), framed);
    std::string_view bytes = chunked ? framed : chunk.bytes;

    Status written;
    if (!head.empty()) {
      co_await net::Loop::current().in_step();
      const auto joined = bytes.substr(0, tls_record_size - std::min(head.size(), tls_record_size));
      head.append(joined);
      bytes.remove_prefix(joined.size());
      has_sent_ = true;
      written = co_await net::write_all(stream_, head.reveal());
      head = {};
    }
    if (written && !bytes.empty()) written = co_await net::write_all(stream_, bytes);
    if (!written) co_return failure(written.error());

    if (chunk.last) break;
    if (chunk.is_pause()) co_await body.more();
  }
  if (unframed) stream_.finish();
  co_return {};
}

}  // namespace egret::proxy
