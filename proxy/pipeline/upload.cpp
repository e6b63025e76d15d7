#include "proxy/pipeline/upload.h"

#include "proxy/limits.h"

namespace egret::proxy {

void Upload::substitute(std::optional<std::string_view> text, BodyFilter* filter) {
  text_ = text;
  filter_ = filter;
}

Result<Chunk, Failure> Upload::take() {
  for (;;) {
    auto chunk = take_unfiltered();
    if (filter_ == nullptr || !chunk || chunk->is_pause()) return chunk;
    const auto passed = filter_->pass(chunk->bytes, chunk->last);
    if (!passed) return Failure{Side::client, passed.error().message, Failure::Kind::malformed};
    if (chunk->last || !passed->empty()) return Chunk{*passed, chunk->last};
  }
}

Result<Chunk, Failure> Upload::take_unfiltered() {
  if (held_) return Chunk{};
  if (text_) {
    size_ = text_->size();
    return Chunk{*text_, true};
  }
  if (std::exchange(replay_kept_, false)) {
    size_ += kept_.size();
    return Chunk{kept_};
  }
  if (!std::exchange(replay_latest_, false)) {
    keep_latest();
    auto next = source_.take();
    if (!next) {
      replayable_ = false;
      return next;
    }
    latest_ = *next;
  }
  size_ += latest_.bytes.size();
  return latest_;
}

void Upload::keep_latest() {
  replayable_ = replayable_ && size_ <= limits::replayable_body_size;
  if (replayable_) {
    kept_.append(latest_.bytes);
  } else if (!kept_.empty()) {
    std::string().swap(kept_);
  }
  latest_ = {};
}

bool Upload::rewind() {
  if (text_) return true;
  if (!replayable_) return false;
  replayed_ = replay_kept_ = !kept_.empty();
  replay_latest_ = !latest_.is_pause();
  size_ = 0;
  return true;
}

void Upload::commit() {
  replayable_ = false;
  // Unless it is being sent again. Then the next take() frees it.
  if (!replayed_) std::string().swap(kept_);
}

void Upload::open_tunnel() {
  held_ = false;
  opened_.notify();
}

}  // namespace egret::proxy
