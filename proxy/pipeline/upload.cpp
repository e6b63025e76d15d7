#include "proxy/pipeline/upload.h"

#include "proxy/limits.h"

namespace egret::proxy {

void Upload::substitute(std::optional<std::string_view> text, Filters filters) {
  text_ = text;
  filters_ = filters;
}

Result<std::string_view> Upload::filtered(Chunk chunk) {
  for (const auto& filter : filters_) {
    if (chunk.last && !trailers().empty()) EGRET_TRY(filter->check_trailers(trailers()));
    EGRET_ASSIGN(chunk.bytes, filter->pass(chunk.bytes, chunk.last));
  }
  return chunk.bytes;
}

Result<Chunk, Failure> Upload::take() {
  for (;;) {
    auto chunk = take_unfiltered();
    if (filters_.empty() || !chunk || chunk->is_pause()) return chunk;
    const auto passed = filtered(*chunk);
    if (!passed) {
      const int code = passed.error().code;
      return Failure{Side::client, passed.error().message,
                     code == EPERM    ? Failure::Kind::refused
                     : code == EACCES ? Failure::Kind::unallowed
                     : code == EDQUOT ? Failure::Kind::over_limit
                                      : Failure::Kind::malformed};
    }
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
  replayable_ = replayable_ && size_ <= limits::replayable_body_size &&
                (size_ == 0 || budget_ == nullptr || !budget_->is_tight());
  if (replayable_) {
    kept_.append(latest_.bytes);
  } else if (!kept_.empty()) {
    std::string().swap(kept_);
  }
  latest_ = {};
}

std::size_t Upload::held() const {
  std::size_t size = kept_.capacity();
  for (const auto& filter : filters_) size += filter->held();
  return size;
}

bool Upload::rewind() {
  if (text_) return true;
  if (!replayable_) return false;
  replayed_ = replay_kept_ = !kept_.empty();
  replay_latest_ = !latest_.is_pause();
  size_ = 0;
  return true;
}

void Upload::put_back(std::string_view start) {
  kept_ = start;
  latest_ = {};
  replayable_ = replayed_ = replay_kept_ = true;
  size_ = 0;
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
