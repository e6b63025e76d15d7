#pragma once

#include <deque>

#include "http/websocket.h"
#include "proxy/scrub/text_filter.h"

namespace egret::proxy {

// Filters one side's messages, across the frames of each. The frames stay as they are, and nothing
// is held back past the end of a message.
class WebSocketScrubber final : public BodyFilter {
 public:
  using Sender = http::WebSocketReader::Sender;

  explicit WebSocketScrubber(TextFilters& filters, Sender sender = Sender::server);

  Result<std::string_view> pass(std::string_view bytes, bool last) override;

 private:
  // A client's, turned so that its first byte is for the payload's next. A server's is all zeros.
  struct Mask {
    std::array<char, 4> bytes{};

    void skip(std::size_t count);
    void append_masked(std::string& out, std::string_view text);
  };

  // Bytes that are ready, and then the place of some of a message, which may still be held.
  struct Slot {
    std::string ready;
    std::size_t awaited = 0;
    Mask mask;
  };

  Status take(const http::WebSocketReader::Piece& piece);
  void fill_slots(std::string_view scrubbed);

  http::WebSocketReader reader_;
  Sender sender_;
  std::unique_ptr<TextFilter> data_;
  std::unique_ptr<TextFilter> control_;
  Status taken_;
  Mask mask_;
  std::deque<Slot> slots_;
  std::size_t waiting_size_ = 0;
  std::string passing_;
};

}  // namespace egret::proxy
