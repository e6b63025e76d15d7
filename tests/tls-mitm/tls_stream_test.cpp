#include "tls-mitm/tls_stream.h"

#include <sys/socket.h>

#include <gtest/gtest.h>

#include <random>

#include "net/task_group.h"
#include "tests/support/results.h"
#include "tests/support/temp_folder.h"
#include "tls-mitm/acceptor.h"
#include "tls-mitm/connector.h"

namespace egret::tls {
namespace {

using test::must;

net::Task<> send_and_close(Acceptor& acceptor, Fd end, std::string_view text) {
  Acceptor::Greeting greeting{must(Host::parse("api.example.test"))};
  auto accepted = co_await acceptor.accept(net::Socket(std::move(end)), greeting);
  const auto stream = must(std::move(accepted));
  for (const std::size_t size : {1U, 16384U, 16385U, 131072U, 131073U, 1U << 20}) {
    const Status written = co_await net::write_all(*stream, text.substr(0, size));
    EXPECT_TRUE(written.ok());
    text.remove_prefix(std::min(size, text.size()));
  }
  stream->finish();
}

net::Task<> read_to_end(Connector& connector, Fd end, std::string& text) {
  const Host host = must(Host::parse("api.example.test"));
  auto connected = co_await connector.connect(net::Socket(std::move(end)), host, Offer::both);
  const auto stream = must(std::move(connected));
  for (std::string piece(5000, 0);;) {
    co_await stream->readable();
    const net::Received received = must(stream->read(piece));
    if (received.ended) co_return;
    text.append(piece, 0, received.size);
  }
}

// The writer closes as soon as it is told that all was taken, so none may still be waiting.
TEST(TlsStream, LongWritesPassWholeThroughASocketWithLittleRoom) {
  const test::TempFolder state;
  const Authority authority = must(Authority::open(state.path()));
  Acceptor acceptor(authority);
  Connector connector(
      std::make_shared<ExtraRoots>(must(ExtraRoots().with(authority.certificate_pem()))));
  std::array<int, 2> ends{};
  ASSERT_EQ(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends.data()), 0);
  const int room = 4096;
  ASSERT_EQ(::setsockopt(ends[0], SOL_SOCKET, SO_SNDBUF, &room, sizeof room), 0);

  std::mt19937 random(1);
  std::string sent(500'000, 0);
  for (char& c : sent) c = static_cast<char>(random());
  std::string received;
  net::Loop loop;
  net::TaskGroup writer;
  writer.spawn(send_and_close(acceptor, Fd(ends[0]), sent));
  loop.run(read_to_end(connector, Fd(ends[1]), received));
  EXPECT_TRUE(received == sent);
}

}  // namespace
}  // namespace egret::tls
