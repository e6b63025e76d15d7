#include "proxy/pipeline/metered_origin.h"

#include <algorithm>

namespace egret::proxy {

Result<Chunk, Failure> MeteredBody::take() {
  paused_ = pace_.is_resting();
  if (paused_) return Chunk{};
  auto chunk = pace_.count([this] { return source_->take(); });
  if (!chunk) return chunk;
  largest_chunk_ = std::max(largest_chunk_, chunk->bytes.size());
  if (!claim_.resize(copies_ * largest_chunk_ + source_->held(), Need::work_begun))
    chunk = out_of_memory(sender_);
  return chunk;
}

}  // namespace egret::proxy
