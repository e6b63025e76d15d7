#include "proxy/pipeline/filtered_body.h"

#include "proxy/limits.h"

namespace egret::proxy {

net::Task<Progress> FilteredBody::gather(http::ResponseHead& head) {
  if (head.body.size > limits::rewritable_body_size) co_return {};
  const net::Time deadline = net::Clock::now() + limits::rewritable_body_time;
  has_gathered_ = true;
  while (!source_ended_) {
    if (gathered_.size() > limits::rewritable_body_size || net::Clock::now() >= deadline ||
        !gathering_.resize(gathered_.capacity() + source_.held(), Need::new_work))
      co_return {};
    EGRET_CO_ASSIGN(const Chunk chunk, source_.take());
    gathered_ += chunk.bytes;
    source_ended_ = chunk.last;
    if (chunk.is_pause()) co_await source_.more().or_until(deadline);
  }
  auto rewritten = filter_->rewrite(gathered_);
  if (const auto why = filter_->refusal())
    co_return Failure{Side::origin, *why, Failure::Kind::refused};
  if (!rewritten) co_return {};
  rewritten_ = true;
  gathered_ = std::move(*rewritten);
  head.headers.remove("content-encoding");
  head.headers.remove("content-length");
  if (head.body.kind == http::Extent::Kind::sized) head.body.size = gathered_.size();
  co_return {};
}

Result<Chunk, Failure> FilteredBody::next_unfiltered() {
  if (std::exchange(has_gathered_, false) && (source_ended_ || !gathered_.empty())) {
    return Chunk{gathered_, source_ended_};
  }
  if (!gathered_.empty()) std::string().swap(gathered_);
  gathering_.shrink_to(0);
  return source_.take();
}

Result<Chunk, Failure> FilteredBody::take() {
  for (;;) {
    auto chunk = next_unfiltered();
    if (!chunk || chunk->is_pause()) return chunk;
    const auto passed = rewritten_ ? chunk->bytes : filter_->pass(chunk->bytes, chunk->last);
    if (!passed) return Failure{Side::origin, passed.error().message};
    if (chunk->last && !source_.trailers().empty()) {
      trailers_ = source_.trailers();
      filter_->filter_trailers(trailers_);
    }
    if (chunk->last || !passed->empty()) return Chunk{*passed, chunk->last};
  }
}

}  // namespace egret::proxy
