// Connections whose input is known beforehand, and arrives piece by piece.
#pragma once

#include <functional>
#include <string>

#include "net/socket.h"
#include "tests/fuzz/input.h"

namespace egret::fuzz {

// Runs `task` to its end, on a loop that lasts as long as the program.
void run(net::Task<> task);

// Gives one piece in each turn of the loop, and then the end. What is written goes to `written`.
class MemoryStream final : public net::Stream {
 public:
  MemoryStream(Pieces pieces, std::string& written)
      : pieces_(std::move(pieces)), written_(written) {}

  Result<net::Received> read(std::span<char> into) override;
  Result<std::size_t> write(std::string_view bytes) override;
  net::Wait readable() override;
  net::Wait writable() override { return {}; }
  net::Pulse pulse() override { return net::Pulse::quiet; }
  void finish() override {}
  void abort() override {}

 private:
  Pieces pieces_;
  std::size_t next_ = 0;
  bool has_waited_ = false;
  std::string& written_;
};

struct Conversation {
  std::string unread;
  std::string written;
};

// The same for a `reader` that takes a real socket, which is one of a pair.
Conversation converse(const Pieces& pieces, const std::function<net::Task<>(net::Socket&)>& reader);

}  // namespace egret::fuzz
