// The input is `c` for a client or `s` for a server, the manner of cutting, and frames.
#include "http/websocket.h"

#include <array>

#include "tests/fuzz/input.h"
#include "tests/fuzz/targets.h"

namespace egret::fuzz {
namespace {

using Reader = http::WebSocketReader;

// Each message as `KIND:TEXT;`, and then `!` for an error or `...` for part of a frame.
std::string websocket_messages(Reader::Sender sender, const Pieces& pieces) {
  std::array<std::string, 2> open;  // Data, and control.
  std::string seen;
  Reader reader(sender, [&](const Reader::Piece& piece) {
    std::string& text = open.at(piece.kind >= Reader::Kind::close ? 1 : 0);
    text += piece.bytes;
    if (piece.ends_message) {
      seen += fmt::format("{}:{};", static_cast<int>(piece.kind), std::exchange(text, ""));
    }
  });
  Reader unobserved(sender);
  for (const std::string_view piece : pieces) {
    const bool taken = reader.read(piece).ok();
    require(unobserved.read(piece).ok() == taken, "an observer changes nothing");
    if (!taken) return seen + "!";
  }
  return reader.between_frames() ? seen : seen + "...";
}

// The same, straight from RFC 6455, section 5.
std::string modelled_messages(bool from_client, std::string_view bytes) {
  std::string seen;
  std::string data;
  std::size_t data_kind = 0;
  while (!bytes.empty()) {
    if (bytes.size() < 2) return seen + "...";
    const std::size_t first = take_number(bytes);
    const std::size_t second = take_number(bytes);
    const std::size_t opcode = first % 16;
    const bool final = first >= 128;
    const bool masked = second >= 128;
    const std::size_t width = second % 128 == 127 ? 8 : second % 128 == 126 ? 2 : 0;
    if (bytes.size() < width + (masked ? 4 : 0)) return seen + "...";
    const std::size_t size = width > 0 ? take_number(bytes, width) : second % 128;
    const std::string_view mask = take(bytes, masked ? 4 : 0);

    const bool control = opcode >= 8;
    const bool fits = control ? opcode <= 10 && final && size <= 125
                              : opcode <= 2 && (opcode == 0) == (data_kind != 0);
    if (!fits || first % 128 >= 16 || masked != from_client || size >> 63 != 0) return seen + "!";
    if (bytes.size() < size) return seen + "...";
    std::string payload(take(bytes, size));
    for (std::size_t i = 0; masked && i < size; ++i) {
      payload[i] = static_cast<char>(payload[i] ^ mask[i % 4]);
    }
    if (control) {
      seen += fmt::format("{}:{};", opcode, payload);
      continue;
    }
    data += payload;
    data_kind = std::max(data_kind, opcode);
    if (final) seen += fmt::format("{}:{};", std::exchange(data_kind, 0), std::exchange(data, ""));
  }
  return seen;
}

}  // namespace

bool websocket(std::string_view bytes) {
  const bool from_client = take(bytes, 1) == "c";
  const std::size_t manner = take_number(bytes);
  const auto sender = from_client ? Reader::Sender::client : Reader::Sender::server;
  const std::string messages = websocket_messages(sender, {bytes});
  require_same(messages, websocket_messages(sender, cut(bytes, manner)), "cutting changes nothing");
  require_same(messages, modelled_messages(from_client, bytes), "the model reads the same");
  return messages.ends_with(';');
}

}  // namespace egret::fuzz
