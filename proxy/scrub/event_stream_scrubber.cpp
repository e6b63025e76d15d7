#include "proxy/scrub/event_stream_scrubber.h"

namespace egret::proxy {

Result<std::string_view> EventStreamScrubber::pass(std::string_view bytes, bool last) {
  constexpr std::size_t size_bytes = 4;
  constexpr std::size_t smallest_message = 16;
  passing_.clear();
  while (!bytes.empty()) {
    const bool in_size = seen_ < size_bytes;
    const std::string_view part = bytes.substr(0, in_size ? 1 : size_ - seen_);
    bytes.remove_prefix(part.size());
    seen_ += part.size();
    if (in_size) size_ = size_ << 8U | static_cast<unsigned char>(part.front());
    if (seen_ == size_bytes && size_ < smallest_message) {
      return error("its body is not an event stream, as it says that it is");
    }
    const bool ends = !in_size && seen_ == size_;
    EGRET_ASSIGN(const std::string_view passed, text_->pass(part, ends));
    passing_ += passed;
    if (ends) seen_ = size_ = 0;
  }
  if (last && seen_ > 0) return error("it ends within an event");
  return std::string_view(passing_);
}

}  // namespace egret::proxy
