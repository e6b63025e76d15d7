#include "proxy/scrub/websocket_scrubber.h"

namespace egret::proxy {

WebSocketScrubber::WebSocketScrubber(Scrubbing& scrubbing)
    : reader_(http::WebSocketReader::Sender::server, [this](const auto& piece) { take(piece); }),
      data_(scrubbing, TextScrubber::Length::fixed),
      control_(scrubbing, TextScrubber::Length::fixed) {}

// A connection that ends within a message takes that message's held tail with it.
Result<std::string_view> WebSocketScrubber::pass(std::string_view bytes, bool /*last*/) {
  constexpr std::size_t max_waiting_size = std::size_t{64} * 1024;
  passing_.clear();
  EGRET_TRY(reader_.read(bytes));
  if (waiting_size_ > max_waiting_size)
    return error("too many WebSocket frames interrupt one message");
  return std::string_view(passing_);
}

void WebSocketScrubber::take(const http::WebSocketReader::Piece& piece) {
  const bool is_control = piece.kind >= http::WebSocketReader::Kind::close;
  Slot slot{std::string(piece.frame_header), is_control ? 0 : piece.bytes.size()};
  if (is_control) slot.ready += control_.scrub(piece.bytes, piece.ends_message);
  waiting_size_ += slot.ready.size();
  slots_.push_back(std::move(slot));
  fill_slots(is_control ? "" : data_.scrub(piece.bytes, piece.ends_message));
}

void WebSocketScrubber::fill_slots(std::string_view scrubbed) {
  for (; !slots_.empty(); slots_.pop_front()) {
    Slot& slot = slots_.front();
    const std::string_view part = scrubbed.substr(0, slot.awaited);
    waiting_size_ -= slot.ready.size();
    passing_.append(std::exchange(slot.ready, {})).append(part);
    scrubbed.remove_prefix(part.size());
    slot.awaited -= part.size();
    if (slot.awaited > 0) return;
  }
}

}  // namespace egret::proxy
