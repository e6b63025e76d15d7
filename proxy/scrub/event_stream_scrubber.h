#pragma once

#include <string>

#include "proxy/scrub/text_filter.h"

namespace egret::proxy {

// Scrubs AWS's binary event stream, in which Bedrock answers. Nothing is held back past the end of
// a message. One that had a value in it no longer fits its checksum.
class EventStreamScrubber final : public BodyFilter {
 public:
  explicit EventStreamScrubber(TextFilters& filters) : text_(filters.open()) {}

  Result<std::string_view> pass(std::string_view bytes, bool last) override;

 private:
  std::unique_ptr<TextFilter> text_;
  std::size_t seen_ = 0;  // Of this message, which starts with four bytes of its whole size.
  std::size_t size_ = 0;
  std::string passing_;
};

}  // namespace egret::proxy
