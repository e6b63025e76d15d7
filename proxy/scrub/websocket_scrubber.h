#pragma once

#include <deque>

#include "http/websocket.h"
#include "proxy/scrub/text_scrubber.h"

namespace egret::proxy {

// Scrubs a server's messages, across the frames of each. The frames stay as they are, and nothing
// is held back past the end of a message.
class WebSocketScrubber final : public BodyFilter {
 public:
  explicit WebSocketScrubber(Scrubbing& scrubbing);

  Result<std::string_view> pass(std::string_view bytes, bool last) override;

 private:
  // Bytes that are ready, and then the place of some of a message, which may still be held.
  struct Slot {
    std::string ready;
    std::size_t awaited = 0;
  };

  void take(const http::WebSocketReader::Piece& piece);
  void fill_slots(std::string_view scrubbed);

  http::WebSocketReader reader_;
  TextScrubber data_;
  TextScrubber control_;
  std::deque<Slot> slots_;
  std::size_t waiting_size_ = 0;
  std::string passing_;
};

}  // namespace egret::proxy
