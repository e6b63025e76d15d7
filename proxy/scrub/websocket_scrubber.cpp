#include "proxy/scrub/websocket_scrubber.h"

#include <algorithm>

namespace egret::proxy {

void WebSocketScrubber::Mask::skip(std::size_t count) {
  std::rotate(bytes.begin(), bytes.begin() + count % bytes.size(), bytes.end());
}

void WebSocketScrubber::Mask::append_masked(std::string& out, std::string_view text) {
  const std::size_t start = out.size();
  out += text;
  if (bytes == Mask().bytes) return;
  for (std::size_t i = 0; i < text.size(); ++i) {
    out[start + i] = static_cast<char>(out[start + i] ^ bytes[i % bytes.size()]);
  }
  skip(text.size());
}

WebSocketScrubber::WebSocketScrubber(TextFilters& filters, Sender sender)
    : reader_(sender, [this](const auto& piece) { taken_ = taken_ ? take(piece) : taken_; }),
      sender_(sender),
      data_(filters.open()),
      control_(filters.open()) {}

// A connection that ends within a message takes that message's held tail with it.
Result<std::string_view> WebSocketScrubber::pass(std::string_view bytes, bool /*last*/) {
  constexpr std::size_t max_waiting_size = std::size_t{64} * 1024;
  passing_.clear();
  EGRET_TRY(reader_.read(bytes));
  EGRET_TRY(taken_);
  if (waiting_size_ > max_waiting_size)
    return error("too many WebSocket frames interrupt one message");
  return std::string_view(passing_);
}

Status WebSocketScrubber::take(const http::WebSocketReader::Piece& piece) {
  const std::string_view header = piece.frame_header;
  if (sender_ == Sender::client && !header.empty()) {
    header.copy(mask_.bytes.data(), mask_.bytes.size(), header.size() - mask_.bytes.size());
  }
  const bool is_control = piece.kind >= http::WebSocketReader::Kind::close;
  EGRET_ASSIGN(const std::string_view passed,
               (is_control ? control_ : data_)->pass(piece.bytes, piece.ends_message));
  Slot slot{std::string(header), is_control ? 0 : piece.bytes.size(), mask_};
  is_control ? mask_.append_masked(slot.ready, passed) : mask_.skip(piece.bytes.size());
  waiting_size_ += slot.ready.size();
  slots_.push_back(std::move(slot));
  fill_slots(is_control ? "" : passed);
  return {};
}

void WebSocketScrubber::fill_slots(std::string_view scrubbed) {
  for (; !slots_.empty(); slots_.pop_front()) {
    Slot& slot = slots_.front();
    const std::string_view part = scrubbed.substr(0, slot.awaited);
    waiting_size_ -= slot.ready.size();
    passing_ += std::exchange(slot.ready, {});
    slot.mask.append_masked(passing_, part);
    scrubbed.remove_prefix(part.size());
    slot.awaited -= part.size();
    if (slot.awaited > 0) return;
  }
}

}  // namespace egret::proxy
