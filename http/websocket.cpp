#include "http/websocket.h"

#include <string>

namespace egret::http {
namespace {

constexpr std::uint8_t final_bit = 0x80;
constexpr std::uint8_t reserved_bits = 0x70;
constexpr std::uint8_t opcode_bits = 0x0F;
constexpr std::uint8_t mask_bit = 0x80;
constexpr std::uint8_t length_bits = 0x7F;
constexpr std::size_t mask_size = 4;
constexpr std::uint64_t max_control_size = 125;

std::size_t extended_length_size(std::uint8_t second_byte) {
  const int length = second_byte & length_bits;
  return length == 127 ? 8 : length == 126 ? 2 : 0;
}

}  // namespace

std::size_t WebSocketReader::wanted_header_size() const {
  if (header_size_ < 2) return 2;
  return 2 + extended_length_size(header_[1]) + ((header_[1] & mask_bit) != 0 ? mask_size : 0);
}

Status WebSocketReader::read(std::string_view bytes) {
  while (!bytes.empty()) {
    const bool in_header = header_size_ < wanted_header_size();
    if (in_header) {
      header_.at(header_size_++) = static_cast<std::uint8_t>(bytes.front());
      bytes.remove_prefix(1);
      if (header_size_ < wanted_header_size()) continue;
      EGRET_TRY(begin_frame());
    }
    const auto payload = bytes.substr(0, payload_size_ - payload_read_);
    bytes.remove_prefix(payload.size());
    take_payload(payload, in_header);
  }
  return {};
}

Status WebSocketReader::begin_frame() {
  if ((header_[0] & reserved_bits) != 0) return error("a frame uses an extension");
  if (((header_[1] & mask_bit) != 0) != (sender_ == Sender::client)) {
    return error("a client must mask its frames, and a server must not");
  }
  const std::size_t extended = extended_length_size(header_[1]);
  payload_size_ = extended == 0 ? header_[1] & length_bits : 0;
  for (std::size_t i = 0; i < extended; ++i) payload_size_ = payload_size_ << 8 | header_.at(2 + i);
  payload_read_ = 0;
  if (payload_size_ >> 63 != 0) return error("a frame's length is negative");

  const bool final = (header_[0] & final_bit) != 0;
  const int opcode = header_[0] & opcode_bits;
  if (opcode >= static_cast<int>(Kind::close) && opcode <= static_cast<int>(Kind::pong)) {
    if (!final || payload_size_ > max_control_size)
      return error("a control frame is split or long");
    frame_kind_ = static_cast<Kind>(opcode);
    return {};
  }
  if (opcode > static_cast<int>(Kind::binary)) return error("a frame has an unknown opcode");
  const bool continues = opcode == 0;
  if (continues != in_message_) return error("a message's frames are out of order");
  if (!continues) message_kind_ = static_cast<Kind>(opcode);
  frame_kind_ = message_kind_;
  in_message_ = !final;
  return {};
}

void WebSocketReader::take_payload(std::string_view bytes, bool first) {
  const bool ends_frame = payload_read_ + bytes.size() == payload_size_;
  if (observe_) {
    std::string plain(bytes);
    for (std::size_t i = 0; i < plain.size() && sender_ == Sender::client; ++i) {
      const std::uint8_t key =
          header_.at(header_size_ - mask_size + (payload_read_ + i) % mask_size);
      plain[i] = static_cast<char>(plain[i] ^ key);
    }
    const std::string_view header(reinterpret_cast<const char*>(header_.data()),
                                  first ? header_size_ : 0);
    observe_({frame_kind_, plain, ends_frame && (header_[0] & final_bit) != 0, header});
  }
  payload_read_ += bytes.size();
  if (ends_frame) header_size_ = 0;
}

}  // namespace egret::http
