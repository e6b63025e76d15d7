#include "tests/fuzz/streams.h"

#include <sys/socket.h>

#include <array>

namespace egret::fuzz {
namespace {

net::Loop& shared_loop() {
  static net::Loop loop;
  return loop;
}

net::Task<> feed_socket(const Fd& far, const Pieces& pieces, std::size_t& sent) {
  while (sent < pieces.size()) {
    const std::string_view piece = pieces[sent++];
    require(::send(far.get(), piece.data(), piece.size(), 0) == std::ssize(piece),
            "the socket has room");
    co_await net::sleep_for({});
  }
  ::shutdown(far.get(), SHUT_WR);
  co_await net::forever();
}

net::Task<> read_to_end(net::Socket& socket, std::string& text) {
  std::string block(4096, 0);
  for (;;) {
    co_await socket.readable();
    const auto received = socket.read(block);
    if (!received || received->ended) co_return;
    text.append(block, 0, received->size);
  }
}

net::Task<> talk(const Pieces& pieces, const std::function<net::Task<>(net::Socket&)>& reader,
                 Conversation& result) {
  std::array<int, 2> ends{};
  require(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends.data()) == 0,
          "a pair of sockets can be made");
  net::Socket near{Fd(ends[0])};
  net::Socket far{Fd(ends[1])};
  std::size_t sent = 0;
  co_await net::until(reader(near), feed_socket(far.fd(), pieces, sent));
  far.finish();
  near.finish();
  co_await read_to_end(near, result.unread);
  co_await read_to_end(far, result.written);
  while (sent < pieces.size()) result.unread += pieces[sent++];
}

}  // namespace

void run(net::Task<> task) { shared_loop().run(std::move(task)); }

Result<net::Received> MemoryStream::read(std::span<char> into) {
  // The end takes some turns to come, in which the reader can answer what it has.
  constexpr std::size_t quiet_turns = 4;
  if (!std::exchange(has_waited_, false)) return net::Received{};
  if (next_ >= pieces_.size()) return net::Received{0, ++next_ > pieces_.size() + quiet_turns};
  const std::size_t size = take(pieces_[next_], into.size()).copy(into.data(), into.size());
  if (pieces_[next_].empty()) ++next_;
  return net::Received{size};
}

Result<std::size_t> MemoryStream::write(std::string_view bytes) {
  written_ += bytes;
  return bytes.size();
}

net::Wait MemoryStream::readable() {
  has_waited_ = true;
  return shared_loop().end_of_turn();
}

Conversation converse(const Pieces& pieces,
                      const std::function<net::Task<>(net::Socket&)>& reader) {
  Conversation result;
  run(talk(pieces, reader, result));
  return result;
}

}  // namespace egret::fuzz
