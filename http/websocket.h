#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <string_view>

#include "base/result.h"

namespace egret::http {

// Follows one direction of a WebSocket (RFC 6455, with no extensions), in constant memory.
class WebSocketReader {
 public:
  enum class Sender { client, server };
  enum class Kind : std::uint8_t { text = 1, binary = 2, close = 8, ping = 9, pong = 10 };

  // Some of a message, unmasked. A control message may come between the pieces of another.
  struct Piece {
    Kind kind;
    std::string_view bytes;
    bool ends_message;
    std::string_view frame_header;  // With a frame's first piece, which may have no bytes.
  };
  using Observer = std::function<void(const Piece&)>;

  // With no observer, frames are checked but not unmasked.
  explicit WebSocketReader(Sender sender, Observer observe = {})
      : sender_(sender), observe_(std::move(observe)) {}

  // `bytes` may be cut anywhere. After an error, the connection must be dropped.
  Status read(std::string_view bytes);

  bool between_frames() const { return header_size_ == 0; }

 private:
  std::size_t wanted_header_size() const;
  Status begin_frame();
  void take_payload(std::string_view bytes, bool first);

  Sender sender_;
  Observer observe_;
  std::array<std::uint8_t, 14> header_{};
  std::size_t header_size_ = 0;
  std::uint64_t payload_size_ = 0;
  std::uint64_t payload_read_ = 0;
  Kind frame_kind_ = Kind::binary;
  Kind message_kind_ = Kind::binary;
  bool in_message_ = false;
};

}  // namespace egret::http
