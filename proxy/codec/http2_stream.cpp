#include "proxy/codec/http2_stream.h"

#include "base/handle.h"
#include "proxy/codec/http2_session.h"
#include "proxy/limits.h"

namespace egret::proxy {
namespace {

void forget_chunk(std::optional<Chunk>* chunk) { chunk->reset(); }

}  // namespace

Http2Stream::Http2Stream(Http2Session& session)
    : session_(session), claim_(session.budget_), window_claim_(session.budget_) {}

std::size_t Http2Stream::cost() const {
  // A request's cost covers its stream to the origin.
  return (session_.peer_ == Side::client ? limits::stream_cost : 0) + fields_size_ +
         inbox_.capacity() + lent_.capacity();
}

Http2Stream::~Http2Stream() {
  if (id_ != 0) session_.release(*this);
}

void Http2Stream::add_field(std::string_view name, std::string_view value) {
  constexpr std::size_t usual_size = 512;
  http::Headers& fields = arriving_.fields;
  if (fields.empty()) fields.reserve(usual_size);
  arriving_.too_large = arriving_.too_large || fields.size() == http::max_field_count ||
                        fields.bytes() + name.size() + value.size() > http::max_head_size;
  if (arriving_.too_large) return;
  // With HPACK, one byte can stand for a field of thousands.
  constexpr std::size_t place_size = 12;
  const std::size_t size = name.size() + value.size() + place_size;
  arriving_.too_large = !claim_.resize(cost() + size, Need::connection);
  if (arriving_.too_large) return;
  fields_size_ += size;
  fields.add(name == ":authority" ? "host" : name, value);
}

void Http2Stream::end_fields(bool ends_stream) {
  Head head = std::exchange(arriving_, {});
  if (has_final_head_ ? head.too_large : heads_.size() > limits::interim_responses) {
    return session_.reject(*this, "it sent too many fields");
  }
  if (has_final_head_) {
    trailers_ = std::move(head.fields);
    http::remove_forbidden_trailers(trailers_);
  } else {
    has_final_head_ = !head.fields.find(":status").value_or("").starts_with('1');
    head.ends_stream = ends_stream;
    heads_.push_back(std::move(head));
  }
  changed_.notify();
}

void Http2Stream::add_data(std::string_view bytes) {
  if (overflowed_) return;
  inbox_.append(bytes);
  overflowed_ = !claim_.resize(cost(), Need::work_begun);
  if (overflowed_) std::string().swap(inbox_);
  changed_.notify();
}

void Http2Stream::end_input() {
  ended_ = !closed_;
  changed_.notify();
}

void Http2Stream::close(Failure why) {
  if (!closed_) closed_ = std::move(why);
  changed_.notify();
}

net::Task<Result<Http2Stream::Head, Failure>> Http2Stream::read_head() {
  while (heads_.empty() && !closed_) co_await changed_.wait();
  if (heads_.empty()) co_return *closed_;
  Head head = std::move(heads_.front());
  heads_.erase(heads_.begin());
  co_return std::move(head);
}

Result<Chunk, Failure> Http2Stream::take() {
  if (overflowed_) return out_of_memory(session_.peer_);
  if (!ended_ && !closed_ && !lent_.empty()) session_.give_credit(*this, lent_.size());
  lent_.clear();
  lent_.swap(inbox_);
  if (!lent_.empty() || ended_) return Chunk{lent_, ended_};
  if (closed_) return *closed_;

  // A stream of events may be quiet for long, and holds no memory meanwhile.
  lent_.shrink_to_fit();
  inbox_.shrink_to_fit();
  claim_.shrink_to(cost());
  return Chunk{};
}

Progress Http2Stream::send_interim(std::span<const http::OutgoingField> fields) {
  if (!closed_) session_.submit_interim(*this, fields);
  return closed_ ? Progress(*closed_) : Progress();
}

net::Task<Progress> Http2Stream::send(std::span<const http::OutgoingField> fields,
                                      http::Extent extent, Body& body) {
  if (closed_) co_return *closed_;
  // A body that is already broken is found before anything is sent.
  EGRET_CO_ASSIGN(const Chunk first, body.take());
  head_submitted_ = true;
  session_.submit_head(*this, fields, !extent.is_empty());
  if (!extent.is_empty()) EGRET_CO_TRY(co_await send_body(body, first));
  while (!end_written_ && !closed_) co_await changed_.wait();
  co_return end_written_ ? Progress() : Progress(*closed_);
}

net::Task<Progress> Http2Stream::send_body(Body& body, Chunk chunk) {
  // The chunk is the body's memory, which a cancellation may take away.
  const Handle<std::optional<Chunk>, forget_chunk> lending(&outgoing_);
  for (;;) {
    if (closed_) co_return *closed_;
    if (chunk.is_pause()) {
      co_await body.more();
    } else {
      outgoing_ = chunk;
      outgoing_trailers_ = &body.trailers();
      session_.resume(id_);
      while (outgoing_ && !closed_) co_await changed_.wait();
      if (chunk.last) co_return {};
    }
    EGRET_CO_ASSIGN(chunk, body.take());
  }
}

std::optional<Chunk> Http2Stream::give(std::size_t most) {
  if (!outgoing_) return std::nullopt;
  const std::string_view bytes = outgoing_->bytes.substr(0, most);
  outgoing_->bytes.remove_prefix(bytes.size());
  if (!outgoing_->bytes.empty()) return Chunk{bytes};
  changed_.notify();
  return Chunk{bytes, std::exchange(outgoing_, std::nullopt)->last};
}

net::Task<> Http2Stream::aborted() {
  while (!closed_) co_await changed_.wait();
  if (end_written_) co_await net::forever();
}

}  // namespace egret::proxy
